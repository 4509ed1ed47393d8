//! The files that an owner has attached lately, kept in memory so that a later request can name them.

use std::collections::VecDeque;

use qwenaudio_protocol::{
    Millis,
    ids::{InputId, SessionId},
    input::{Attachment, FileInfo},
    tools::{ErrorCode, ToolError},
};

const MAX_FILES: usize = 32;
const MAX_BYTES: usize = 64 << 20;

struct Shelved {
    id: InputId,
    session: SessionId,
    file: Attachment,
    expires_at: Millis,
}

#[derive(Default)]
pub(super) struct Shelf {
    files: VecDeque<Shelved>,
    count: u64,
}

impl Shelf {
    pub fn put(&mut self, session: &SessionId, file: Attachment, expires_at: Millis) -> FileInfo {
        self.count += 1;
        let id = InputId::from(format!("input_{}", self.count));
        let info =
            FileInfo { id: id.clone(), name: file.name.clone(), mime: file.mime.clone(), bytes: file.byte_len() };
        self.files.push_back(Shelved { id, session: session.clone(), file, expires_at });
        while self.files.len() > MAX_FILES || self.files.iter().map(|it| it.file.byte_len()).sum::<usize>() > MAX_BYTES
        {
            self.files.pop_front();
        }
        info
    }

    /// Each of the named files once, in the order in which they were attached.
    pub fn get(&self, session: &SessionId, ids: &[InputId]) -> Result<Vec<Attachment>, ToolError> {
        let own = || self.files.iter().filter(|shelved| shelved.session == *session);
        if let Some(id) = ids.iter().find(|id| own().all(|shelved| shelved.id != **id)) {
            let id = qwenaudio_protocol::text::line(id.as_str(), 40);
            let message = format!("The file {id} is unknown or has expired. Please attach it again.");
            return Err(ToolError::new(ErrorCode::InvalidInputRef, message));
        }
        Ok(own().filter(|shelved| ids.contains(&shelved.id)).map(|shelved| shelved.file.clone()).collect())
    }

    pub fn deadline(&self) -> Option<Millis> {
        self.files.front().map(|oldest| oldest.expires_at)
    }

    pub fn expire(&mut self, now: Millis) {
        self.files.retain(|shelved| shelved.expires_at > now);
    }
}
