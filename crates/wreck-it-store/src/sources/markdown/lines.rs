//! A Markdown text as lines, each of a kind.
//!
//! A CommonMark parser says what is code, a comment or a heading. Lists are left to the reader of
//! each format, since people's lists often are none by that standard.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Prose,
    Heading(u8),
    /// In a fence.
    Code,
    /// In a fence that nothing closes.
    RunawayCode,
    Comment,
    FrontMatter,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    pub(super) start: usize,
    /// Without its line end.
    pub(super) text: &'a str,
    pub(super) kind: Kind,
}

impl<'a> Line<'a> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub(super) fn indent(&self) -> usize {
        let spaces = self.text.chars().take_while(|c| c.is_whitespace());
        spaces.fold(0, |column, c| if c == '\t' { column / 4 * 4 + 4 } else { column + 1 })
    }

    /// The level and the words of a heading.
    pub(super) fn heading(&self) -> Option<(u8, &'a str)> {
        let Kind::Heading(level) = self.kind else { return None };
        let title = self.text.trim().trim_start_matches('#');
        let closed = title.trim_end_matches('#');
        Some((level, if closed.ends_with(' ') { closed } else { title }.trim()))
    }
}

pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    // The same bytes at the same places, with a lone carriage return as a line feed.
    let mut plain = String::with_capacity(text.len());
    while start < text.len() {
        let rest = &text[start..];
        let line = &rest[..rest.find(['\r', '\n']).unwrap_or(rest.len())];
        let line_end = if rest[line.len()..].starts_with("\r\n") { "\r\n" } else { "\n" };
        plain.extend([line, line_end]);
        lines.push(Line { start, text: line, kind: Kind::Prose });
        start += line.len() + line_end.len();
    }
    for (range, kind) in blocks(&plain) {
        let first = lines.partition_point(|line| line.start <= range.start).saturating_sub(1);
        let covered = lines[first..].iter_mut().take_while(|line| line.start < range.end);
        // An underline is no part of a heading, and a list item that holds a block is still one.
        let most = if matches!(kind, Kind::Heading(_)) { 1 } else { usize::MAX };
        let begins_it = |line: &&mut Line| {
            plain.get(line.start..range.start).is_none_or(|before| before.trim().is_empty())
        };
        covered.take(most).filter(begins_it).for_each(|line| line.kind = kind);
    }
    lines
}

fn blocks(text: &str) -> impl Iterator<Item = (Range<usize>, Kind)> {
    // The parser's own option would take any later pair of rules for front matter too.
    let front = pattern!(r"^---\r?\n(?:[\w-]+:.*\n)(?:.*\n)*?---\s*?(?:\n|$)")
        .find(text)
        .map(|it| it.range());
    let skipped = front.as_ref().map_or(0, |front| front.end);
    let blocks =
        Parser::new(&text[skipped..]).into_offset_iter().filter_map(move |(event, range)| {
            let range = range.start + skipped..range.end + skipped;
            let block = text[range.clone()].trim();
            let kind = match event {
                Event::Start(Tag::Heading { level, .. }) => Kind::Heading(level as u8),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    let last = block.rsplit_once('\n').map_or("", |(_, last)| last);
                    let mark = if block.starts_with('~') { '~' } else { '`' };
                    let fence = &block[..block.len() - block.trim_start_matches(mark).len()];
                    let last = last.trim_start_matches([' ', '\t', '>']);
                    let is_closed = last.starts_with(fence) && last.chars().all(|c| c == mark);
                    if is_closed { Kind::Code } else { Kind::RunawayCode }
                }
                Event::Start(Tag::HtmlBlock) if block.starts_with("<!--") => Kind::Comment,

                _ => return None,
            };
            Some((range, kind))
        });
    front.map(|range| (range, Kind::FrontMatter)).into_iter().chain(blocks)
}
