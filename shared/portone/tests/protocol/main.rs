mod arbitrary_input;
mod errors;
mod processors;
mod replies;
mod requests;
mod script;
mod text_search;
mod webhooks;
