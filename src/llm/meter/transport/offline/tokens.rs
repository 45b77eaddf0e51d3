//! The offline model's name, and its count of tokens.

pub const MODEL: &str = "offline";

pub fn tokens(text: &str) -> u64 {
    tiktoken_rs::o200k_base_singleton()
        .encode_ordinary(text)
        .len() as u64
}
