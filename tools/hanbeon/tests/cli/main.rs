//! Runs the real `hanbeon` binary against `hanbeon dev`, and against stand-ins for AWS on loopback.

mod aws;
mod billing;
mod console;
mod deployed;
mod dev;
mod doctor;
mod events;
mod export;
mod import;
mod operate;
mod overview;
mod probe;
mod refund;
mod refund_file;
mod stack;
mod subscriptions;
mod withdraw;
