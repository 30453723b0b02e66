//! Users' text, on its way to a terminal or a spreadsheet.

pub fn is_unprintable(c: char) -> bool {
    // Line and paragraph separators, and the marks that change the direction of text.
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
}
