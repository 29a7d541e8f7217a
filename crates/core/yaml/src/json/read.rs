//! JSON to nodes. Unlike YAML, it has `\/`, surrogate pairs, tabs anywhere and keys of any length.

use hydrant_diag::{Error, Limits, Result};
use hydrant_gostd::utf8;

use crate::read::check_nesting;
use crate::{Mapping, Node, Text, decode_text, pasted};

/// One JSON value, as strictly as Go's `encoding/json` reads it. A byte order mark is allowed.
pub fn parse_json(source: impl AsRef<[u8]>, limits: &Limits) -> Result<Node> {
    with_parser(source.as_ref(), limits, |parser| {
        let value = parser.value(0)?;
        match parser.next_byte() {
            None => Ok(value),
            Some(_) => Err(parser.expected("nothing after the value")),
        }
    })
}

/// JSON values, one after another.
pub fn parse_json_stream(source: impl AsRef<[u8]>, limits: &Limits) -> Result<Vec<Node>> {
    with_parser(source.as_ref(), limits, |parser| {
        std::iter::from_fn(|| parser.next_byte().map(|_| parser.value(0))).collect()
    })
}

fn with_parser<T>(source: &[u8], limits: &Limits, read: impl FnOnce(&mut Parser<'_>) -> T) -> T {
    // Go replaces what is not UTF-8.
    let text = decode_text(source).unwrap_or_else(|_| utf8::lossy(source));
    read(&mut Parser { text: &text, limits, offset: 0, line: 1, line_start: 0 })
}

struct Parser<'a> {
    text: &'a str,
    limits: &'a Limits,
    offset: usize,
    line: usize,
    line_start: usize,
}

impl Parser<'_> {
    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Skips white space, and gives the byte after it.
    fn next_byte(&mut self) -> Option<u8> {
        loop {
            match *self.rest().first()? {
                b'\n' => (self.line, self.line_start) = (self.line + 1, self.offset + 1),
                b' ' | b'\t' | b'\r' => {}
                byte => return Some(byte),
            }
            self.offset += 1;
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_here = self.rest().starts_with(text.as_bytes());
        self.offset += if is_here { text.len() } else { 0 };
        is_here
    }

    fn eat_token(&mut self, token: u8) -> bool {
        let is_here = self.next_byte() == Some(token);
        self.offset += usize::from(is_here);
        is_here
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let found = if self.rest().is_empty() { ", but the text ends" } else { "" };
        let follows_comma = self.text[..self.offset].trim_end().ends_with(',');
        let message = match self.rest() {
            [b'/', b'/' | b'*', ..] => "invalid JSON: comments are not allowed".to_owned(),
            [b']' | b'}', ..] if follows_comma => {
                "invalid JSON: no comma is allowed after the last item".to_owned()
            }
            _ => format!("invalid JSON: expected {what}{found}"),
        };
        let error = Error::new(message).at_span(self.text, self.offset..self.offset + 1);
        pasted::explain(self.text, error)
    }

    fn value(&mut self, depth: u64) -> Result<Node> {
        let first = self.next_byte();
        let (line, column) = (self.line, self.offset - self.line_start + 1);
        let node = match first {
            Some(opener @ (b'{' | b'[')) => {
                check_nesting(self.limits, depth + 1).map_err(|error| error.at_line(line))?;
                self.offset += 1;
                if opener == b'{' { self.object(depth + 1)? } else { self.array(depth + 1)? }
            }
            Some(b'"') => Node::string(self.string()?),
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ if self.eat("true") => Node::bool(true),
            _ if self.eat("false") => Node::bool(false),
            _ if self.eat("null") => Node::null(),
            _ => return Err(self.expected("a value")),
        };
        Ok(node.at(line, column))
    }

    fn array(&mut self, depth: u64) -> Result<Node> {
        let mut items = Vec::new();
        while !self.eat_token(b']') {
            if !items.is_empty() && !self.eat_token(b',') {
                return Err(self.expected("`,` or `]`"));
            }
            items.push(self.value(depth)?);
        }
        Ok(items.into())
    }

    fn object(&mut self, depth: u64) -> Result<Node> {
        let mut mapping = Mapping::new();
        while !self.eat_token(b'}') {
            if !mapping.is_empty() && !self.eat_token(b',') {
                return Err(self.expected("`,` or `}`"));
            }
            if self.next_byte() != Some(b'"') {
                return Err(self.expected("a key in double quotes"));
            }
            let key = self.value(depth)?;
            if !self.eat_token(b':') {
                return Err(self.expected("`:`"));
            }
            mapping.insert(key, self.value(depth)?);
        }
        Ok(mapping.into())
    }

    fn digits(&mut self) -> Result<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.offset += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<Node> {
        let start = self.offset;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            _ = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        let number = Node::plain(&self.text[start..self.offset]);
        if number.as_f64().is_none() {
            self.offset = start;
            return Err(self.expected("a number that fits 64 bits"));
        }
        Ok(number)
    }

    fn string(&mut self) -> Result<Text> {
        let mut unescaped = String::new();
        self.offset += 1;
        loop {
            let length =
                self.rest().iter().take_while(|it| !matches!(it, b'"' | b'\\' | ..b' ')).count();
            let run = &self.text[self.offset..self.offset + length];
            self.offset += length;
            if self.eat("\"") {
                return Ok(if unescaped.is_empty() {
                    run.into()
                } else {
                    (unescaped + run).into()
                });
            }
            if !self.eat("\\") {
                return Err(self.expected("a closing quote"));
            }
            unescaped.push_str(run);
            unescaped.push(self.escape().ok_or_else(|| self.expected("a valid escape"))?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let character = match *self.rest().first()? {
            b'u' => return self.unicode_escape(),
            literal @ (b'"' | b'\\' | b'/') => char::from(literal),
            b'b' => '\x08',
            b'f' => '\x0C',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => return None,
        };
        self.offset += 1;
        Some(character)
    }

    /// Half a surrogate pair becomes U+FFFD.
    fn unicode_escape(&mut self) -> Option<char> {
        let unit = |text: &str| {
            let hex = text.get(..4).filter(|hex| !hex.starts_with('+'))?;
            u16::from_str_radix(hex, 16).ok()
        };
        let first = unit(&self.text[self.offset + 1..])?;
        self.offset += "u0000".len();
        let second = self.text[self.offset..].strip_prefix("\\u").and_then(unit);
        let character = char::decode_utf16([first].into_iter().chain(second)).next()?;
        let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
        self.offset += (character.len_utf16() - 1) * "\\u0000".len();
        Some(character)
    }
}
