//! Building automata, and finding successive matches with them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::nfa::thompson::backtrack::{self, BoundedBacktracker};
use regex_automata::nfa::thompson::pikevm::{self, PikeVM};
use regex_automata::nfa::thompson::{Compiler, Config};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::Hir;

use super::parse::{Alphabet, parse};
use crate::utf8;

/// The backtracker clears this much for each search, so longer texts go to the Pike VM.
const MAX_VISITED_BYTES: usize = 8 << 10;

#[derive(Debug)]
pub(super) struct Program {
    pub(super) pattern: String,
    pub(super) group_names: Vec<String>,
    /// Nearly all texts are ASCII, and one `.` over all of Unicode costs more than a whole pattern
    /// over ASCII.
    ascii: Engines,
    unicode: OnceLock<Option<Engines>>,
}

#[derive(Debug)]
struct Engines {
    backtracker: BoundedBacktracker,
    pike: PikeVM,
    tree: Hir,
    /// Only a long text needs it, and its prefilter takes longer to build than all the rest.
    prefiltered_pike: OnceLock<Option<PikeVM>>,
}

impl Engines {
    fn new(pattern: &str, alphabet: Alphabet) -> Result<(Self, Vec<String>), String> {
        let (tree, group_names) = parse(pattern, alphabet)?;
        let config = Config::new().utf8(alphabet == Alphabet::Unicode);
        let too_large = |_| "expression too large".to_owned();
        let nfa = Compiler::new().configure(config).build_from_hir(&tree).map_err(too_large)?;
        let backtracker = BoundedBacktracker::builder()
            .configure(backtrack::Config::new().visited_capacity(MAX_VISITED_BYTES))
            .build_from_nfa(nfa.clone())
            .map_err(too_large)?;
        let pike = PikeVM::new_from_nfa(nfa).map_err(too_large)?;
        Ok((Self { backtracker, pike, tree, prefiltered_pike: OnceLock::new() }, group_names))
    }

    fn pike(&self) -> &PikeVM {
        let build = || {
            let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &self.tree);
            let config = pikevm::Config::new().prefilter(prefilter);
            PikeVM::builder().configure(config).build_from_nfa(self.pike.get_nfa().clone()).ok()
        };
        self.prefiltered_pike.get_or_init(build).as_ref().unwrap_or(&self.pike)
    }
}

impl Program {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let (ascii, group_names) = Engines::new(pattern, Alphabet::Ascii)?;
        Ok(Self { pattern: pattern.to_owned(), group_names, ascii, unicode: OnceLock::new() })
    }

    pub(super) fn search<'a>(&'a self, text: &'a [u8]) -> Matches<'a> {
        let build = || Engines::new(&self.pattern, Alphabet::Unicode).ok().map(|built| built.0);
        let unicode = if text.is_ascii() { None } else { self.unicode.get_or_init(build).as_ref() };
        let engines = unicode.unwrap_or(&self.ascii);
        let haystack = utf8::lossy(text);
        let mut replacement_ends = Vec::new();
        if haystack.len() != text.len() {
            let mut end = 0;
            for (rune, piece) in utf8::pieces(text) {
                end += rune.len_utf8();
                if piece.len() != rune.len_utf8() {
                    replacement_ends.push(end);
                }
            }
        }
        Matches {
            engines,
            haystack,
            replacement_ends,
            position: 0,
            last_end: None,
            slots: vec![None; self.group_names.len() * 2],
            backtracker_cache: engines.backtracker.create_cache(),
            pike_cache: None,
        }
    }
}

pub(super) struct Match {
    pub(super) whole: Range<usize>,
    groups: Vec<Option<Range<usize>>>,
}

impl Match {
    pub(super) fn group(&self, index: usize) -> Option<Range<usize>> {
        match index.checked_sub(1) {
            None => Some(self.whole.clone()),
            Some(index) => self.groups.get(index)?.clone(),
        }
    }
}

pub(super) struct Matches<'a> {
    engines: &'a Engines,
    /// The text, with U+FFFD for each invalid byte.
    haystack: Cow<'a, str>,
    /// Where each such U+FFFD ends. It is two bytes longer than what it stands for.
    replacement_ends: Vec<usize>,
    position: usize,
    last_end: Option<usize>,
    slots: Vec<Option<NonMaxUsize>>,
    backtracker_cache: backtrack::Cache,
    pike_cache: Option<pikevm::Cache>,
}

impl Matches<'_> {
    fn find_next(&mut self) -> Option<Range<usize>> {
        let backtracker = &self.engines.backtracker;
        let input = Input::new(self.haystack.as_bytes()).range(self.position..);
        let found =
            backtracker.try_search_slots(&mut self.backtracker_cache, &input, &mut self.slots);
        found.unwrap_or_else(|_too_long| {
            let pike = self.engines.pike();
            let cache = self.pike_cache.get_or_insert_with(|| pike.create_cache());
            self.slots.fill(None);
            pike.search_slots(cache, &input, &mut self.slots)
        })?;
        Some(self.slots[0]?.get()..self.slots[1]?.get())
    }

    fn place_in_text(&self, slots: &[Option<NonMaxUsize>]) -> Option<Range<usize>> {
        let offset = |slot: Option<NonMaxUsize>| {
            let offset = slot?.get();
            Some(offset - 2 * self.replacement_ends.partition_point(|&end| end <= offset))
        };
        Some(offset(slots[0])?..offset(slots[1])?)
    }
}

impl Iterator for Matches<'_> {
    type Item = Match;

    fn next(&mut self) -> Option<Match> {
        while self.position <= self.haystack.len() {
            let found = self.find_next()?;
            self.position = found.end;
            if found.is_empty() {
                let following = utf8::decode(&self.haystack.as_bytes()[found.end..]);
                self.position += following.map_or(1, |(_, width)| width);
            }
            if self.last_end.replace(found.end) != Some(found.end) {
                let mut places = self.slots.chunks(2).map(|slots| self.place_in_text(slots));
                return Some(Match { whole: places.next()??, groups: places.collect() });
            }
        }
        None
    }
}
