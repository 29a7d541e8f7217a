//! Nodes that indentation does not delimit: `[…]`, `{…}`, aliases and one-line scalars.

use std::mem;

use hydrant_diag::Result;

use super::Parser;
use super::cursor::{END, Place};
use super::properties::Properties;
use crate::{Node, Style};

impl Parser<'_> {
    /// The content after any properties. With properties it may be empty.
    #[inline]
    pub(super) fn inline_node(&mut self, has_properties: bool) -> Result<Node> {
        let start = self.place();
        let leading = self.comments.take_leading();
        self.may_open_block = false;
        let mut node = match self.peek() {
            b'[' => self.flow_collection(b']')?,
            b'{' => self.flow_collection(b'}')?,
            b'"' | b'\'' => self.quoted_scalar()?,
            b'*' if !has_properties => self.alias()?,
            _ if self.at_plain_scalar() => self.plain_scalar()?,
            b':' | b',' | b']' | b'}' if has_properties => Node::plain(""),
            _ => return Err(self.unexpected("expected a value")),
        };
        if let Some(leading) = leading {
            *node.comments_mut() = *leading;
        }
        Ok(start.put(node))
    }

    #[inline(never)]
    fn flow_collection(&mut self, closer: u8) -> Result<Node> {
        let start = self.place();
        self.descend()?;
        let was_in_flow = mem::replace(&mut self.in_flow, true);
        let (first_item, first_entry) = (self.open_items.len(), self.open_entries.len());
        self.offset += 1;
        self.skip_to_content();
        self.comments.drop_line();
        while self.peek() != closer {
            let entry_start = self.place();
            let (mut key, mut value) = self.flow_entry(start, closer)?;
            self.end_flow_entry(start, closer)?;
            self.attach_trailing_comments(value.as_mut().unwrap_or(&mut key));
            self.keep_flow_entry(entry_start, closer, key, value)?;
        }
        self.offset += 1;
        self.comments.take_head();
        self.in_flow = was_in_flow;
        self.may_open_block = false;
        self.depth -= 1;
        let node = match closer {
            b']' => self.open_items.split_off(first_item).into(),
            _ => self.close_mapping(start, first_entry)?,
        };
        Ok(node.with_style(Style::Flow))
    }

    /// `node`, `key: value` or `? key : value`.
    fn flow_entry(&mut self, opening: Place, closer: u8) -> Result<(Node, Option<Node>)> {
        let start = self.place();
        let is_explicit = self.peek() == b'?';
        self.offset += usize::from(is_explicit);
        let mut key = self.flow_node(opening, closer, is_explicit)?;
        self.skip_to_content();
        if self.peek() != b':' {
            return Ok((key, is_explicit.then(|| start.put(Node::plain("")))));
        }
        if !is_explicit && !self.is_short_key(start) {
            return Err(self.error_here("a key and its `:` must be on one line"));
        }
        self.offset += 1;
        self.attach_trailing_comments(&mut key);
        Ok((key, Some(self.flow_node(opening, closer, true)?)))
    }

    fn flow_node(&mut self, opening: Place, closer: u8, may_be_empty: bool) -> Result<Node> {
        let mut properties = Properties::default();
        self.skip_to_content();
        while self.property(&mut properties)? {
            self.skip_to_content();
        }
        if self.at_document_boundary() {
            return Err(self.unclosed(opening, closer));
        }
        let mut node = match self.peek() {
            b',' | b':' | b']' | b'}' if may_be_empty => self.place().put(Node::plain("")),
            _ => self.inline_node(!properties.is_empty())?,
        };
        self.apply(properties, &mut node)?;
        Ok(node)
    }

    fn end_flow_entry(&mut self, opening: Place, closer: u8) -> Result<()> {
        self.skip_to_content();
        match self.peek() {
            b',' => {
                self.offset += 1;
                self.skip_to_content();
                Ok(())
            }
            byte if byte == closer => Ok(()),
            END => Err(self.unclosed(opening, closer)),
            _ => Err(self.missing_comma(opening, closer)),
        }
    }

    #[inline(never)]
    fn keep_flow_entry(
        &mut self,
        start: Place,
        closer: u8,
        key: Node,
        value: Option<Node>,
    ) -> Result<()> {
        match (closer, value) {
            (b']', None) => self.open_items.push(key),
            (b']', Some(value)) => {
                self.check_depth(self.depth + 1)?;
                self.push_entry(key, value);
                let pair = self.close_mapping(start, self.open_entries.len() - 1)?;
                self.open_items.push(pair.with_style(Style::Flow));
            }
            (_, value) => self.push_entry(key, value.unwrap_or_else(|| start.put(Node::plain("")))),
        }
        Ok(())
    }
}
