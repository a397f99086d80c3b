//! Finds the ways in which a change would put a secret into history.

use std::collections::BTreeMap;
use std::path::PathBuf;

use wreck_it_host::Result;

use super::Inspection;

/// Shorter values turn up in code by chance, so they count only on a line with their name.
const TELLING_LENGTH: usize = 12;

impl Inspection<'_> {
    pub(super) async fn leaked_secrets(&self) -> Result<BTreeMap<PathBuf, String>> {
        let (repo, secrets) = (&self.shop.repo, &self.shop.secrets);
        let mut found = BTreeMap::new();
        for change in self.changes.iter().filter(|change| change.exists && !secrets.is_empty()) {
            let file = repo.read(self.draft, &change.path)?.unwrap_or_default();
            let present: BTreeMap<_, _> =
                secrets.find_in(&file).map(|(name, value)| (value, name)).collect();
            for (value, name) in present {
                let is_beside_its_name = || {
                    let text = String::from_utf8_lossy(&file);
                    text.lines().any(|line| line.contains(name) && line.contains(value))
                };
                // A value that is committed already, in a `.env.example` say, is no secret.
                if (value.len() >= TELLING_LENGTH || is_beside_its_name())
                    && !repo.mentions(self.base, value).await?
                {
                    found.insert(change.path.clone(), format!("the value of {name}"));
                }
            }
        }
        Ok(found)
    }

    /// The ignore files whose change would have the user's next `git add` take a file with secrets.
    pub(super) async fn lifted_ignores(&self) -> Result<BTreeMap<PathBuf, String>> {
        let changed = self.changes.iter().map(|change| change.path.clone());
        let rules: Vec<_> = changed.filter(|path| path.ends_with(".gitignore")).collect();
        let exposed =
            if rules.is_empty() { None } else { self.slot.unignored_secret_file().await? };
        let why = exposed.map(|file| format!("it no longer covers {}", file.display()));
        Ok(rules.into_iter().filter_map(|path| Some((path, why.clone()?))).collect())
    }
}
