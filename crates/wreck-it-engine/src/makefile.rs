//! Reads just enough of a Makefile to tell what a target runs.

use std::collections::HashMap;

/// In the order in which make looks for them.
pub(crate) const NAMES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

#[derive(Debug, Default)]
pub(crate) struct Makefile {
    rules: HashMap<String, Rule>,
    variables: HashMap<String, String>,
    pub(crate) default_target: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) prerequisites: Vec<String>,
    pub(crate) recipe: Vec<String>,
}

impl Makefile {
    pub(crate) fn parse(text: &str) -> Self {
        let mut file = Self::default();
        let mut targets: Vec<&str> = Vec::new();
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        for line in text.lines() {
            let code = line.split('#').next().unwrap_or_default();
            let mut command = line.strip_prefix('\t');
            if command.is_none() {
                match (code.split_once(':'), code.split_once('=')) {
                    (_, Some((name, value))) if !name.trim_end_matches(':').contains(':') => {
                        let name = name.trim_end_matches([':', '?', '+']).split_whitespace().last();
                        file.variables
                            .insert(name.unwrap_or_default().to_owned(), value.trim().to_owned());
                    }
                    (Some((names, rest)), _) => {
                        let (needs, inline) = rest
                            .split_once(';')
                            .map_or((rest, None), |(needs, inline)| (needs, Some(inline)));
                        targets = names.split_whitespace().collect();
                        command = inline;
                        file.add_rules(&targets, needs);
                    }
                    _ => {}
                }
            }
            for (target, command) in targets.iter().zip(command.into_iter().cycle()) {
                file.rules
                    .entry((*target).to_owned())
                    .or_default()
                    .recipe
                    .push(command.trim().to_owned());
            }
        }
        file
    }

    fn add_rules(&mut self, targets: &[&str], needs: &str) {
        for &target in targets {
            if !target.starts_with('.') {
                self.default_target.get_or_insert_with(|| target.to_owned());
            }
            let rule = self.rules.entry(target.to_owned()).or_default();
            rule.prerequisites.extend(needs.split_whitespace().map(str::to_owned));
        }
    }

    pub(crate) fn has(&self, target: &str) -> bool {
        self.rules.contains_key(target)
    }

    /// A target's rule, with any variable that names a recipe line's program filled in.
    pub(crate) fn rule(&self, target: &str) -> Option<Rule> {
        let expand = |line: &String| {
            let command = line.trim_start_matches(['@', '+']);
            let variable = command.strip_prefix("$(").or_else(|| command.strip_prefix("${"));
            match variable.and_then(|rest| rest.split_once([')', '}'])) {
                Some(("MAKE", rest)) => format!("make{rest}"),
                Some((name, rest)) => {
                    format!("{}{rest}", self.variables.get(name).map_or(name, String::as_str))
                }
                None => command.to_owned(),
            }
        };
        let rule = self.rules.get(target)?;
        Some(Rule {
            prerequisites: rule.prerequisites.clone(),
            recipe: rule.recipe.iter().map(expand).collect(),
        })
    }
}
