//! Writes commands for people and for lit. Nothing here is ever run.

/// The words as one line of a `RUN:` comment, followed by `files` as it is.
pub(super) fn run_line(words: impl IntoIterator<Item = impl AsRef<str>>, files: &str) -> String {
    let words = words.into_iter().map(|word| quote(word.as_ref()));
    words.chain([files.to_owned()]).collect::<Vec<_>>().join(" ")
}

/// One word, which stays one word on one line, and in which lit substitutes nothing.
pub(super) fn quote(word: &str) -> String {
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_alphanumeric() || "-_+=,./:@".contains(c));
    if is_plain(word) && !word.is_empty() {
        return word.to_owned();
    }
    let name = word.find('=').filter(|&at| is_plain(&word[..at])).map_or(0, |at| at + 1);
    let (name, value) = word.split_at(name);
    let value = value.replace(char::is_control, " ").replace('%', "%%");
    format!("{name}'{}'", value.replace('\'', r"'\''"))
}
