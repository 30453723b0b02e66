mod arbitrary_input;
mod errors;
mod replies;
mod requests;
mod script;
mod webhooks;
