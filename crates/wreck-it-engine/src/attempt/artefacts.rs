//! Files that pass between tasks: declared outputs, the inputs that name them, and plan files.

use std::path::{Path, PathBuf};

use wreck_it_core::{ArtefactKind, CommitId, Role, Setback, SetbackKind, text};
use wreck_it_host::slot::is_own_file;
use wreck_it_host::{IoContext, Result, files};

use super::{Attempt, Brief, InputSource, Stage};
use crate::follow_ups::FOLDER as PLANS;
use crate::prompt::{Given, GivenInput};
use crate::workshop::Workshop;
use crate::{follow_ups, reply};

const MAX_MEGABYTES: u64 = 16;

pub(crate) fn read_inputs(
    shop: &Workshop,
    sources: &[InputSource],
    base: &CommitId,
) -> Result<Vec<GivenInput>> {
    let read = |InputSource { input, stored, path }: &InputSource| {
        let path = path
            .clone()
            .unwrap_or_else(|| Path::new(".wreck-it/inputs").join(text::slug(&input.to_string())));
        let content = match stored.as_deref().map(files::read_if_present).transpose()?.flatten() {
            None => shop.repo.read(base, &shop.in_repository(&path))?,
            stored => stored,
        };
        Ok(GivenInput { input: input.clone(), path, content })
    };
    sources.iter().map(read).collect()
}

impl Attempt {
    /// Puts each input that is not committed where its producer left it.
    pub(super) fn lend_inputs(&self, given: &Given) -> Result<()> {
        for GivenInput { path, content, .. } in &given.inputs {
            if let Some((place, content)) = self.inside_slot(path).zip(content.as_ref())
                && !self.shop.repo.tracks(&self.in_slot, &self.shop.in_repository(path))?
            {
                files::write(&place, content)?;
            }
        }
        Ok(())
    }

    /// The inputs that are in the work only because they were lent.
    pub(super) fn untouched_inputs(&self, given: &Given, base: &CommitId) -> Result<Vec<PathBuf>> {
        let mut lent = Vec::new();
        for GivenInput { path, content, .. } in &given.inputs {
            let path = self.shop.in_repository(path);
            let is_output = self
                .task
                .outputs
                .iter()
                .any(|output| self.shop.in_repository(output.path.as_ref()) == path);
            if !is_output
                && !self.shop.repo.tracks(base, &path)?
                && self.shop.repo.read(&self.in_slot, &path)? == *content
            {
                lent.push(path);
            }
        }
        Ok(lent)
    }

    pub(super) fn collect_outputs(&self) -> Stage<()> {
        for output in &self.task.outputs {
            let stored = self.files.output(&output.name);
            let fault = match self.read_left_file(output.path.as_ref())? {
                // An earlier round made it, and it was cleared away for the critic.
                None if stored.exists() && self.was_cleared(output.path.as_ref()) => continue,
                None => Some(format!("is missing, or is not a file of at most {MAX_MEGABYTES} MB")),
                Some(bytes) => {
                    files::write(&stored, &bytes)?;
                    fault_in(output.kind, &bytes).or(self.secret_in(output.path.as_ref())?)
                }
            };
            if let Some(fault) = fault {
                return Err(Setback::new(
                    SetbackKind::Guard,
                    format!("the output {} {fault}", output.path),
                )
                .into());
            }
        }
        Ok(())
    }

    /// Other tasks get only the stored copy of an uncommitted output, which redacting would falsify.
    fn secret_in(&self, path: &Path) -> Result<Option<String>> {
        let bytes = self.read_as_left(path)?.filter(|_| is_own_file(path)).unwrap_or_default();
        Ok(self
            .shop
            .secrets
            .find_in(&bytes)
            .next()
            .map(|(name, _)| format!("holds the value of {name}")))
    }

    fn was_cleared(&self, path: &Path) -> bool {
        let path = self.shop.in_repository(path);
        is_own_file(&path) || self.removed.iter().any(|removed| path.starts_with(removed))
    }

    /// Keeps the follow-up tasks that the agent proposed. They are all that an agent who was asked
    /// for ideas has to show, so for that one a fault in them fails the attempt.
    pub(super) fn collect_plans(&self, brief: &Brief, message: &str) -> Stage<()> {
        let left =
            self.inside_slot(PLANS.as_ref()).map(|place| files::children(&place)).transpose()?;
        let plans =
            left.iter().flatten().filter(|plan| plan.extension().is_some_and(|end| end == "json"));
        for name in plans.filter_map(|plan| plan.file_name()) {
            let path = Path::new(PLANS).join(name);
            let in_repository = self.shop.in_repository(&path);
            let Some(bytes) = self.read_left_file(&path)? else { continue };
            let in_checkout = files::read_if_present(&self.shop.repo.root.join(&in_repository))?;
            let mut old =
                in_checkout.into_iter().chain(self.shop.repo.read(&brief.base, &in_repository)?);
            if old.any(|old| self.shop.secrets.redact_bytes(&old) == bytes) {
                continue;
            }
            files::write(&self.files.plans().join(name), bytes)?;
        }
        if brief.cast.role != Role::Ideas {
            return Ok(());
        }
        let in_reply = self.files.plans().join("reply.json");
        let has_no_file =
            files::children(&self.files.plans())?.iter().all(|plan| *plan == in_reply);
        match reply::task_list(message) {
            _ if !has_no_file => files::remove(&in_reply)?,
            Some(list) => files::write(&in_reply, list)?,
            None => {}
        }
        let (amender, proposed) =
            (brief.amender(), follow_ups::proposed(&self.files, &self.shop.source_file));
        let origin =
            amender.plan.position(&self.task.id).expect("the copy was made with this task in it");
        proposed.and_then(|tasks| amender.follow_ups(origin, tasks, usize::MAX)).map(drop).map_err(
            |why| {
                Setback::new(
                    SetbackKind::Guard,
                    format!("its follow-up tasks cannot be used: {why}"),
                )
                .with_detail(why.fix)
                .into()
            },
        )
    }

    /// A file that the agent left, with any secrets in its text redacted.
    pub(super) fn read_left_file(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        Ok(self.read_as_left(path)?.map(|bytes| self.shop.secrets.redact_bytes(&bytes)))
    }

    fn read_as_left(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let fits = |place: &PathBuf| {
            place.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_MEGABYTES << 20)
        };
        let Some(place) = self.inside_slot(path).filter(fits) else { return Ok(None) };
        std::fs::read(&place).doing("read", &place).map(Some)
    }

    /// Where a path within the work directory is, unless a link leads it out of the slot.
    fn inside_slot(&self, path: &Path) -> Option<PathBuf> {
        let place = files::resolve(&self.slot.work_dir().join(path));
        // What is still a link after resolving leads to nothing yet, and writing would follow it.
        let is_dangling =
            place.ancestors().take_while(|part| *part != self.slot.root()).any(Path::is_symlink);
        Some(place).filter(|place| place.starts_with(self.slot.root()) && !is_dangling)
    }
}

fn fault_in(kind: ArtefactKind, bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes).map(|text| text.trim_start_matches('\u{feff}'));
    match (kind, text) {
        (ArtefactKind::Json | ArtefactKind::Summary, Err(_)) => {
            Some("is not UTF-8 text".to_owned())
        }
        (ArtefactKind::Json, Ok(text)) => Some(format!(
            "is not valid JSON: {}",
            serde_json::from_str::<serde_json::Value>(text).err()?
        )),
        (ArtefactKind::Summary, Ok(text)) if text.trim().is_empty() => Some("is empty".to_owned()),
        _ => None,
    }
}
