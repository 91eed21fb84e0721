//! Images and PDFs in a user's message.

use std::fmt;

use base64::Engine;
use serde::{Deserialize, Serialize};

use super::picture;
use crate::label::Label;

const PDF: &str = "application/pdf";

/// A PDF's header may follow other bytes, but no more than these.
const PDF_HEADER_WITHIN: usize = 1024;

/// An image or a PDF for a user's message, with its label.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    name: String,
    label: Label,
    media_type: String,
    base64: String,
}

impl Attachment {
    /// The most bytes that one may have.
    pub const MAX_BYTES: usize = 32 << 20;

    /// A PNG, JPEG, GIF, WebP or PDF file, which is told by its content. `name` is for your own messages,
    /// such as that of a refused send, and is not sent. A bare class counts as a third party's.
    ///
    /// # Errors
    /// If `bytes` is of another type, or longer than [`MAX_BYTES`](Self::MAX_BYTES).
    pub fn new(name: impl Into<String>, label: impl Into<Label>, bytes: &[u8]) -> Result<Self, AttachmentError> {
        let name = name.into();
        if bytes.len() > Self::MAX_BYTES {
            return Err(AttachmentError::TooLarge { name });
        }
        let Some(media_type) = media_type_of(bytes) else {
            return Err(AttachmentError::UnknownType { name });
        };
        let base64 = base64::engine::general_purpose::STANDARD.encode(bytes);
        Ok(Self { name, label: label.into(), media_type: media_type.to_owned(), base64 })
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its label.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// Its type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Whether it is a PDF, and not an image.
    pub(crate) fn is_pdf(&self) -> bool {
        self.media_type == PDF
    }

    /// Its bytes in standard Base64, as every provider takes them.
    pub fn base64(&self) -> &str {
        &self.base64
    }
}

pub(crate) fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
    let is_pdf = || bytes.windows(5).take(PDF_HEADER_WITHIN).any(|start| start == b"%PDF-");
    picture::media_type(bytes).or_else(|| is_pdf().then_some(PDF))
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment")
            .field("name", &self.name)
            .field("media_type", &self.media_type)
            .finish_non_exhaustive()
    }
}

/// Why a file cannot be attached, or sent.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachmentError {
    /// It is no PNG, JPEG, GIF, WebP or PDF file.
    #[non_exhaustive]
    UnknownType {
        /// The name that it was given.
        name: String,
    },
    /// It is longer than [`Attachment::MAX_BYTES`].
    #[non_exhaustive]
    TooLarge {
        /// The name that it was given.
        name: String,
    },
    /// The provider or the model cannot take it.
    #[non_exhaustive]
    NotTaken {
        /// The name that it was given.
        name: String,
        /// What they take.
        reason: String,
    },
}

impl fmt::Display for AttachmentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownType { name } => write!(f, "{name:?} is not a PNG, JPEG, GIF, WebP or PDF file"),
            Self::NotTaken { name, reason } => write!(f, "{name:?} cannot be sent: {reason}"),
            Self::TooLarge { name } => {
                write!(f, "{name:?} is larger than the {} MiB that can be attached", Attachment::MAX_BYTES >> 20)
            }
        }
    }
}

impl std::error::Error for AttachmentError {}
