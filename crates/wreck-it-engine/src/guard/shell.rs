//! Reads just enough of a shell command to tell which programs it runs, and in which folder.

use std::path::{Component, Path, PathBuf};

/// Words that come before the real program.
const PREFIXES: &[&str] = &[
    "!",
    "{",
    "if",
    "then",
    "else",
    "elif",
    "do",
    "while",
    "until",
    "command",
    "env",
    "exec",
    "nice",
    "time",
    "timeout",
    "npx",
    "cross-env",
    "xvfb-run",
];
const RUNNERS: &[&str] = &["uv", "poetry", "pipenv", "bundle"];
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "source", ".", "node", "deno", "bun", "tsx", "ruby", "perl", "php",
];
/// What is piped into one of these is being examined, and is not itself the judge.
const EXAMINERS: &[&str] = &["grep", "egrep", "rg", "diff", "cmp", "jq"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    /// Within the repository.
    pub(crate) folder: PathBuf,
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    /// Whether another command looks at its output.
    pub(crate) is_examined: bool,
}

impl Call {
    /// The file that it executes or interprets, if that can lie in the repository.
    pub(crate) fn script(&self) -> Option<PathBuf> {
        let name = self.program.rsplit('/').next().unwrap_or_default();
        if !INTERPRETERS.contains(&name) && !name.starts_with("python") {
            return within(&self.folder, &self.program).filter(|_| self.program.contains('/'));
        }
        let takes_no_script =
            |arg: &String| ["-m", "-c", "--test", "--eval"].contains(&arg.as_str());
        let mut operands = self.args.iter().take_while(|arg| !takes_no_script(arg));
        within(&self.folder, operands.find(|arg| !arg.starts_with('-') && *arg != "run")?)
    }

    /// The value that follows one of these options.
    pub(crate) fn option(&self, names: &[&str]) -> Option<&str> {
        self.args
            .array_windows()
            .find(|[name, _]| names.contains(&name.as_str()))
            .map(|[_, value]| value.as_str())
    }

    /// The arguments that are neither options, nor the values of `valued` options, nor assignments.
    pub(crate) fn operands(&self, valued: &[&str]) -> Vec<&str> {
        let before = std::iter::once("").chain(self.args.iter().map(String::as_str));
        let plain = |(arg, before): &(&String, &str)| {
            !arg.starts_with('-') && !arg.contains(['=', '>']) && !valued.contains(before)
        };
        self.args.iter().zip(before).filter(plain).map(|(arg, _)| arg.as_str()).collect()
    }
}

/// `path` as seen from `folder`, unless it leaves the repository.
pub(crate) fn within(folder: &Path, path: &str) -> Option<PathBuf> {
    let mut resolved = folder.to_owned();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => resolved.push(name),
            Component::CurDir => {}
            Component::ParentDir if resolved.pop() => {}
            _ => return None,
        }
    }
    Some(resolved)
}

/// The programs that `line` runs when it starts in `folder`.
pub(crate) fn calls(line: &str, folder: &Path) -> Vec<Call> {
    let mut folder = folder.to_owned();
    let mut calls: Vec<Call> = Vec::new();
    for (opener, text) in segments(line) {
        let words = shlex::split(text).unwrap_or_default();
        let Some((program, args)) = without_prefixes(&words).split_first() else { continue };
        if let Some(previous) = calls.last_mut().filter(|_| opener == "|") {
            previous.is_examined |= EXAMINERS.contains(&program.as_str());
        }
        let call = Call {
            folder: folder.clone(),
            program: program.clone(),
            args: args.to_vec(),
            is_examined: opener == "$(",
        };
        match (program.as_str(), call.option(&["-c", "-ec", "-lc"])) {
            ("cd", _) => folder = args.first().and_then(|to| within(&folder, to)).unwrap_or(folder),
            ("sh" | "bash", Some(inner)) => calls.extend(self::calls(inner, &folder)),
            _ => calls.push(call),
        }
    }
    calls
}

fn without_prefixes(mut words: &[String]) -> &[String] {
    loop {
        words = match words {
            [runner, verb, rest @ ..]
                if RUNNERS.contains(&runner.as_str()) && (verb == "run" || verb == "exec") =>
            {
                rest
            }
            [word, rest @ ..] if PREFIXES.contains(&word.as_str()) || word.contains('=') => rest,
            // An option or the duration of a prefix, as in `timeout -k 5 60s`.
            [word, rest @ ..] if word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => rest,
            _ => return words,
        }
    }
}

/// The simple commands of `line`, each with the operator before it.
fn segments(line: &str) -> Vec<(&str, &str)> {
    let mut segments = Vec::new();
    let (mut opener, mut start, mut quote) = ("", 0, None);
    let mut chars = line.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '#') if line[..at].chars().next_back().is_none_or(char::is_whitespace) => {
                while chars.next_if(|&(_, c)| c != '\n').is_some() {}
            }
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '&') if line[..at].ends_with('>') => {}
            (None, ';' | '&' | '|' | '(' | ')' | '\n') => {
                segments.push((opener, &line[start..at]));
                opener = match c {
                    '(' if line[..at].ends_with('$') => "$(",
                    '|' if !line[..at].ends_with('|') => "|",
                    _ => "",
                };
                start = at + 1;
            }
            _ => {}
        }
    }
    segments.push((opener, &line[start..]));
    segments
}
