//! Files that pass between tasks: declared outputs, the inputs that name them, and plan files.

use std::path::{Path, PathBuf};

use wreck_it_core::{ArtefactKind, CommitId, Event, Input, Setback, SetbackKind};
use wreck_it_host::slot::is_own_file;
use wreck_it_host::{IoContext, Result, files};

use super::{Attempt, Stage};

const MAX_MEGABYTES: u64 = 16;

/// Where an input may be found.
pub(crate) struct InputSource {
    pub(crate) input: Input,
    /// The copy that was stored when its producer completed.
    pub(crate) stored: Option<PathBuf>,
    /// The path that its producer declares, within the work directory.
    pub(crate) path: Option<PathBuf>,
}

impl Attempt {
    /// Reads each input. One that is not committed is also put where its producer left it.
    pub(super) fn supply_inputs(
        &self,
        sources: &[InputSource],
        base: &CommitId,
    ) -> Result<Vec<(Input, Option<String>)>> {
        let mut inputs = Vec::new();
        for InputSource { input, stored, path } in sources {
            let mut bytes = stored.as_deref().map(files::read_if_present).transpose()?.flatten();
            match (&bytes, path) {
                (Some(bytes), Some(path)) if is_own_file(path) => {
                    self.inside_slot(path).map_or(Ok(()), |place| files::write(&place, bytes))?;
                }
                (None, Some(path)) => {
                    bytes = self.shop.repo.read(base, &self.shop.subfolder.join(path))?
                }
                _ => {}
            }
            inputs.push((
                input.clone(),
                bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            ));
        }
        Ok(inputs)
    }

    pub(super) fn collect_outputs(&self) -> Stage<()> {
        for output in &self.task.outputs {
            let fault = match self.read_left_file(output.path.as_ref())? {
                None => format!("is missing, or is not a file of at most {MAX_MEGABYTES} MB"),
                Some(text) => match serde_json::from_str::<serde_json::Value>(&text) {
                    Err(error) if output.kind == ArtefactKind::Json => {
                        format!("is not valid JSON: {error}")
                    }
                    _ => {
                        files::write(&self.files.output(&output.name), text)?;
                        continue;
                    }
                },
            };
            return Err(Setback::new(
                SetbackKind::Guard,
                format!("the output {} {fault}", output.path),
            )
            .into());
        }
        Ok(())
    }

    /// Keeps any follow-up tasks that the agent proposed, for a person to look at.
    pub(super) fn collect_plans(&self) -> Result<()> {
        let folder = Path::new(".wreck-it/plans");
        let plans = self
            .inside_slot(folder)
            .map(|place| files::children(&place))
            .transpose()?
            .unwrap_or_default();
        for name in plans
            .iter()
            .filter(|plan| plan.extension().is_some_and(|end| end == "json"))
            .filter_map(|plan| plan.file_name())
        {
            let is_new =
                !self.shop.repo.root.join(&self.shop.subfolder).join(folder).join(name).exists();
            if let Some(text) = self.read_left_file(&folder.join(name))?.filter(|_| is_new) {
                let kept = self.files.plans().join(name);
                files::write(&kept, text)?;
                let text = format!(
                    "{} proposed more tasks. They are not run, and are kept in {}.",
                    self.task.id,
                    kept.display()
                );
                self.emit(Event::Notice { text });
            }
        }
        Ok(())
    }

    /// A file that the agent left, as redacted text.
    fn read_left_file(&self, path: &Path) -> Result<Option<String>> {
        let fits = |place: &PathBuf| {
            place.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_MEGABYTES << 20)
        };
        let Some(place) = self.inside_slot(path).filter(fits) else { return Ok(None) };
        let bytes = std::fs::read(&place).doing("read", &place)?;
        Ok(Some(self.shop.secrets.redact(&String::from_utf8_lossy(&bytes))))
    }

    /// Where a path within the work directory is, unless a link leads it out of the slot.
    fn inside_slot(&self, path: &Path) -> Option<PathBuf> {
        Some(files::resolve(&self.slot.work_dir().join(path)))
            .filter(|place| place.starts_with(self.slot.root()))
    }
}
