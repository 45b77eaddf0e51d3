//! What keeps a template from taking all the memory, stack or time that there is.
//!
//! The engine counts steps and limits recursion, but one step can double a text. So before a
//! template is compiled, each operand that could grow is put through a filter that counts its size.

use std::cell::Cell;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value, escape_formatter};

/// Far more than any model reads at once.
pub const MAX_TEXT: usize = 16 << 20;
/// All the values that one rendering may work on, in bytes.
const MAX_WORK: usize = 4 * MAX_TEXT;
const MAX_STEPS: u64 = 5_000_000;
/// The compiler recurses once for each operator of an expression, and for each `elif`.
const MAX_CHAIN: usize = 200;
const MAX_DEPTH: usize = 64;
const FILTER: &str = "counted";
/// These filters make nothing that is larger than what they are given.
const HARMLESS: [&str; 6] = ["length", "count", "first", "last", "default", "d"];
const KEYWORDS: [&str; 8] = ["if", "elif", "else", "and", "or", "not", "in", "is"];

thread_local! {
    static WORK: Cell<usize> = const { Cell::new(0) };
}

pub fn install(environment: &mut Environment) {
    environment.set_fuel(Some(MAX_STEPS));
    environment.add_filter(FILTER, |value: Value| count(&value, 0).map(|()| value));
    environment.set_formatter(|out, state, value| {
        count(value, 0)?;
        if value.is_none() {
            return Ok(());
        }
        escape_formatter(out, state, value)
    });
}

/// Called before each rendering.
pub fn reset() {
    WORK.set(0);
}

pub fn too_large() -> String {
    format!("the template expands to more than {} MiB", MAX_TEXT >> 20)
}

fn count(value: &Value, depth: usize) -> Result<(), Error> {
    WORK.set(WORK.get() + value.as_str().map_or(size_of::<Value>(), str::len));
    if WORK.get() > MAX_WORK || depth > MAX_DEPTH {
        return Err(Error::new(ErrorKind::InvalidOperation, too_large()));
    }
    match value.kind() {
        ValueKind::Map => value
            .try_iter()?
            .try_for_each(|key| count(&value.get_item(&key)?, depth + 1)),
        ValueKind::Seq | ValueKind::Iterable => value
            .try_iter()?
            .try_for_each(|element| count(&element, depth + 1)),
        _ => Ok(()),
    }
}

fn ends_operand(token: &Token) -> bool {
    match token {
        Token::Ident(word) => !KEYWORDS.contains(word),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) => true,
        Token::ParenClose | Token::BracketClose | Token::BraceClose => true,
        _ => false,
    }
}

fn may_grow(operator: &Token, next: Option<&Token>) -> bool {
    match (operator, next) {
        (Token::Pipe, Some(Token::Ident(filter))) => !HARMLESS.contains(filter),
        _ => matches!(operator, Token::Tilde | Token::Plus | Token::Mul),
    }
}

/// The template with its operands counted. An error comes with its line.
pub fn counted(template: &str, syntax: &SyntaxConfig) -> Result<String, (String, usize)> {
    // The compiler will report a token that cannot be read.
    let tokens: Vec<_> = tokenize(template, false, syntax.clone())
        .map_while(Result::ok)
        .collect();
    let mut rewritten = String::with_capacity(template.len());
    let mut copied = 0;
    let mut operators = 0;
    let mut branches = 0;
    for (place, (token, span)) in tokens.iter().enumerate().skip(1) {
        let follows_operand = ends_operand(&tokens[place - 1].0);
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("elif") => branches += 1,
            Token::Comma | Token::Colon | Token::BracketClose | Token::BraceClose => {}
            _ => operators += usize::from(follows_operand),
        }
        if operators.max(branches) > MAX_CHAIN {
            let why = format!("it chains more than {MAX_CHAIN} operators or branches");
            return Err((why, span.start_line.into()));
        }
        if follows_operand && may_grow(token, tokens.get(place + 1).map(|(next, _)| next)) {
            let offset = span.start_offset as usize;
            rewritten.extend([&template[copied..offset], "|", FILTER, " "]);
            copied = offset;
        }
    }
    Ok(rewritten + &template[copied..])
}
