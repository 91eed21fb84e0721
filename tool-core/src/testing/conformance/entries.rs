//! A run's entries.

use super::{CheckResult, require, runs};
use crate::store::{Commit, Entry, Phase, RunChange, RunQuery, Store};

const ID: &str = "with entries";

pub(super) async fn keeping(store: &impl Store) -> CheckResult {
    let mut expected = Vec::new();
    // More than ten, since numbers that are ordered as text go wrong from there.
    for (revision, (keep, added)) in
        (1..).zip([(0, 12), (12, 0), (12, 2), (11, 1), (3, 0), (1, 5), (0, 2), (0, 0), (0, 3)])
    {
        let entry =
            |n: u64| Entry { body: format!("{revision} \"é\" \\ {n}"), transcript: (revision + n).is_multiple_of(2) };
        let append: Vec<_> = (0..added).map(entry).collect();
        expected.truncate(keep);
        expected.extend(append.clone());

        let run = runs::run(ID, revision, Phase::Unsettled);
        let change = RunChange { row: run.row, head: run.head, keep: keep as u64, append };
        let commit = Commit { run: Some(change.clone()), ..Commit::default() };
        require("the next revision is saved", store.commit(&commit).await?, true)?;
        let late = RunChange { keep: 0, append: vec![entry(99)], ..change };
        let late = Commit { run: Some(late), ..Commit::default() };
        require("only the next revision is saved", store.commit(&late).await?, false)?;

        let loaded = store.load(ID).await?.map(|run| run.entries);
        require("a commit keeps the first entries and appends its own", loaded.as_ref() == Some(&expected), true)?;
        for entries in [true, false] {
            let listed = store.list(&RunQuery { entries, ..RunQuery::new(Phase::Unsettled) }).await?;
            let listed = listed.into_iter().find(|run| run.row.id == ID).map(|run| run.entries);
            let wanted = expected.iter().filter(|entry| entries && !entry.transcript).cloned().collect();
            require("a list has the entries that were asked for, and no transcript", listed == Some(wanted), true)?;
        }
    }
    Ok(())
}
