//! The logic of Emberling firmware: messages, the server loop and model slots.
