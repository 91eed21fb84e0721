//! The files that go with a run's prompt.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use crate::cli::Error;
use crate::conversation::Attachment;
use crate::label::{DataClass, Label};

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Attach {
    /// Send an image or a PDF with the prompt; it counts as a third party's. May be repeated
    #[arg(long = "attach", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The class of the attached files [default: publicContent]
    #[arg(long, value_name = "CLASS", requires = "files")]
    attach_class: Option<DataClass>,
    /// The tags of the attached files
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "files")]
    attach_tags: Vec<String>,
}

impl Attach {
    pub(super) fn read(&self) -> Result<Vec<Attachment>, Error> {
        let label = Label::new(self.attach_class.unwrap_or(DataClass::PublicContent));
        let tags = self.attach_tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty());
        let label = tags.fold(label, Label::holding_named);
        let read = |path: &PathBuf| {
            let mut bytes = Vec::new();
            // One byte past the limit is enough to refuse it.
            File::open(path)
                .and_then(|file| file.take(Attachment::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
                .map_err(|error| Error::Failed(format!("{path:?} cannot be read: {error}")))?;
            Ok(Attachment::new(path.display().to_string(), label, &bytes)?)
        };
        self.files.iter().map(read).collect()
    }
}
