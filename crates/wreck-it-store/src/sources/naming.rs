//! Ids and an order for tasks whose format gives them none.

use std::collections::{HashMap, HashSet};

use wreck_it_core::{Digest, TaskId};

use super::document::Item;

const ID_WORDS: usize = 4;
const ID_CHARS: usize = 32;

/// Hands out ids that depend on a task's words and not on its place, so that lines can be moved.
#[derive(Default)]
pub(super) struct Namer {
    taken: HashSet<TaskId>,
    /// The titles that several tasks have.
    shared: HashSet<Digest>,
    /// How many twins have had to be numbered after each id.
    twins: HashMap<TaskId, usize>,
}

impl Namer {
    /// Keeps one of several twins from passing for another once that has gone.
    pub(super) fn expect<'a>(&mut self, titles: impl Iterator<Item = &'a str>) {
        let mut seen = HashSet::new();
        self.shared
            .extend(titles.map(Digest::of_words).filter(|title| !seen.insert(title.clone())));
    }

    /// Says whether the id was still free.
    pub(super) fn claim(&mut self, id: &TaskId) -> bool {
        self.taken.insert(id.clone())
    }

    /// Tasks with the same title are told apart by `section` or, failing that, by their order.
    pub(super) fn name(&mut self, title: &str, section: &str) -> TaskId {
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words = words.take(ID_WORDS).collect::<Vec<_>>().join("-").to_lowercase();
        let stem: String = words.chars().take(ID_CHARS).collect();
        let id = |end: &str| -> TaskId {
            let id = format!("{}-{end}", stem.trim_end_matches('-'));
            id.trim_start_matches('-').parse().expect("it is a short run of letters and digits")
        };
        let digest = |text: &str| Digest::of_words(text).to_string()[..5].to_owned();
        let by_title = id(&digest(title));
        if !self.shared.contains(&Digest::of_words(title)) && self.claim(&by_title) {
            return by_title;
        }
        let by_section = digest(&format!("{section} {title}"));
        loop {
            let twins = self.twins.entry(id(&by_section)).or_default();
            *twins += 1;
            let next =
                if *twins == 1 { id(&by_section) } else { id(&format!("{by_section}-{twins}")) };
            if self.claim(&next) {
                return next;
            }
        }
    }
}

/// What makes a line of a checklist the same task, while people add details and notes below it.
pub(crate) fn identity(title: &str, criteria: &[String]) -> Digest {
    Digest::of_words(&format!("{title} {}", criteria.join(" ")))
}

/// Puts tasks in steps that run one after another, each step a phase. `steps` has a task's position
/// and its group, and neighbours of one group share a step.
pub(super) fn sequence<G: PartialEq>(items: &mut [Item], steps: &[(usize, Option<G>)]) {
    let together = |(_, a): &(_, Option<G>), (_, b): &(_, Option<G>)| a.is_some() && a == b;
    for (phase, step) in (1..).zip(steps.chunk_by(together)) {
        for (position, _) in step {
            items[*position].task.phase.get_or_insert(phase);
        }
    }
    let positions: HashMap<_, _> =
        items.iter().enumerate().map(|(at, item)| (item.task.id.clone(), at)).collect();
    // A task that says it depends on a later one waits for that, and so do those that depend on it.
    for &(position, _) in steps.iter().rev().chain(steps) {
        let task = &items[position].task;
        let needed = task.depends_on.iter().filter_map(|id| items[*positions.get(id)?].task.phase);
        items[position].task.phase = task.phase.max(needed.max());
    }
}
