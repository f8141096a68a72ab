//! WGSL as text: its tokens and its top-level declarations. That is all it takes to edit a source and keep the rest.

use std::ops::Range;

/// A word, a number or one character of punctuation.
#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_word(self) -> bool {
        self.text.starts_with(is_in_word)
    }
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200e}' | '\u{200f}')
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii() && !is_blank(letter)
}

fn is_line_break(letter: char) -> bool {
    matches!(letter, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Block comments nest.
fn block_comment_length(text: &[u8]) -> usize {
    let (mut depth, mut at) = (0, 0);
    while at < text.len() {
        match text[at..] {
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] if depth == 1 => return at + 2,
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    text.len()
}

/// All but blanks and comments.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(is_blank);
            let length = match rest.as_bytes() {
                [] => return None,
                [b'/', b'/', ..] => {
                    rest = rest.trim_start_matches(|letter| !is_line_break(letter));
                    continue;
                }
                comment @ [b'/', b'*', ..] => {
                    rest = &rest[block_comment_length(comment)..];
                    continue;
                }
                [b'0'..=b'9', ..] => rest.find(|letter| !is_in_word(letter) && letter != '.'),
                _ => rest.find(|letter| !is_in_word(letter)),
            };
            let start = text.len() - rest.len();
            let token;
            (token, rest) = rest.split_at(length.unwrap_or(rest.len()).max(1));
            return Some(Token { text: token, start });
        }
    })
}

/// The words that may name a declaration: all but members and attributes.
pub(crate) fn references(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut previous = "";
    tokens(text)
        .filter(move |token| !matches!(std::mem::replace(&mut previous, token.text), "." | "@") && token.is_word())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Enable,
    Requires,
    Function,
    Variable,
    Other,
}

/// A directive or a declaration at module scope.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub kind: Kind,
    /// From its first attribute to its last token.
    pub span: Range<usize>,
    /// Empty if it declares no name.
    pub name: Range<usize>,
}

pub(crate) fn declarations(text: &str) -> Vec<Declaration> {
    let (mut found, mut head, mut depth) = (Vec::new(), Vec::new(), 0);
    for token in tokens(text) {
        if depth == 0 {
            head.push(token);
        }
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        if depth == 0 && matches!(token.text, ";" | "}") {
            found.push(declaration(&head, token.end()));
            head.clear();
        }
    }
    found
}

/// `head` holds the tokens up to the body, if there is one.
fn declaration(head: &[Token<'_>], end: usize) -> Declaration {
    let span = head.first().map_or(end, |first| first.start)..end;
    for (index, token) in head.iter().enumerate() {
        let (kind, is_named) = match token.text {
            _ if index > 0 && head[index - 1].text == "@" => continue,
            "enable" => (Kind::Enable, false),
            "requires" => (Kind::Requires, false),
            "fn" => (Kind::Function, true),
            "var" => (Kind::Variable, true),
            "override" | "struct" | "const" | "alias" => (Kind::Other, true),
            _ => continue,
        };
        let mut rest = head[index + 1..].iter();
        let name = match rest.next() {
            _ if !is_named => None,
            Some(open) if open.text == "<" => rest.skip_while(|token| token.text != ">").nth(1),
            name => name,
        };
        return Declaration { kind, span, name: name.map_or(end..end, |name| name.start..name.end()) };
    }
    Declaration { kind: Kind::Other, span, name: end..end }
}

/// An upper bound on the depth of the syntax tree. A chain of operators, or of `else if`, is as deep as it is long.
pub(crate) fn tree_depth(text: &str) -> usize {
    // For each open bracket: the depth of the item that it lies in, and the deepest item before that one.
    let mut open = Vec::new();
    let (mut item, mut deepest, mut overall) = (0, 0, 0);
    let mut tokens = tokens(text).peekable();
    while let Some(token) = tokens.next() {
        match token.text {
            "(" | "[" | "{" => open.push((std::mem::take(&mut item), std::mem::take(&mut deepest))),
            ")" | "]" | "}" => {
                let inside = item.max(deepest);
                (item, deepest) = open.pop().unwrap_or_default();
                item = item.max(inside) + 1;
            }
            "," | ";" => {}
            _ => item += usize::from(!token.is_word()),
        }
        overall = overall.max(item + open.len());
        let ends_block = token.text == "}" && tokens.peek().is_none_or(|next| next.text != "else");
        if ends_block || matches!(token.text, "," | ";") {
            deepest = deepest.max(std::mem::take(&mut item));
        }
    }
    overall
}

/// The same tokens without comments and indentation.
pub(crate) fn without_comments(text: &str) -> String {
    let (mut stripped, mut end) = (String::with_capacity(text.len()), 0);
    for token in tokens(text) {
        if end > 0 && token.start > end {
            stripped.push(if text[end..token.start].contains(is_line_break) { '\n' } else { ' ' });
        }
        stripped.push_str(token.text);
        end = token.end();
    }
    stripped + "\n"
}

/// Applies edits that do not overlap.
pub(crate) fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|edit| (edit.0.start, edit.0.end));
    let (mut result, mut end) = (String::with_capacity(text.len()), 0);
    for (span, replacement) in edits {
        result.extend([&text[end..span.start], &replacement]);
        end = span.end;
    }
    result + &text[end..]
}
