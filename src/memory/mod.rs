//! The files and the text model behind the assistant's memory.

mod chat;
mod files;

pub use chat::ChatModel;
pub use files::Files;
