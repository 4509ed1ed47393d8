//! Resumable downloads over HTTP.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    time::Duration,
};

use ureq::{Agent, http::StatusCode};

use super::{FetchError, ModelFile};

/// The longest that any phase of a request may take. A body that takes longer continues in a new request.
const PATIENCE: Duration = Duration::from_secs(60);

/// Brings `partial` to the size of `file`, going on after a broken connection for as long as that gains something.
pub fn complete(
    endpoint: &str,
    file: &ModelFile,
    partial: &Path,
    advance: &mut impl FnMut(u64),
) -> Result<(), FetchError> {
    let disk = |cause| FetchError::disk(partial, cause);
    let url = format!("{}/{}/resolve/{}/{}", endpoint.trim_end_matches('/'), file.repository, file.revision, file.path);
    let mut output = File::options().create(true).write(true).truncate(false).open(partial).map_err(disk)?;
    let mut held = output.metadata().map_err(disk)?.len();
    while held < file.bytes {
        let outcome = transfer(&url, held, file.bytes, &mut output, advance);
        let before = std::mem::replace(&mut held, output.metadata().map_err(disk)?.len());
        let cause = match outcome {
            Err(Failure::Disk(cause)) => return Err(disk(cause)),
            Err(Failure::Refused(status)) => return Err(FetchError::Refused { file: file.path.into(), status }),
            _ if held > before => continue,
            Err(Failure::Network(cause)) => cause,
            Ok(()) => "the file ended early".into(),
        };
        return Err(FetchError::Network { file: file.path.into(), cause });
    }
    output.sync_all().map_err(disk)
}

enum Failure {
    Network(String),
    Refused(u16),
    Disk(io::Error),
}

/// One request. It never writes past `size`, whatever the server sends.
fn transfer(url: &str, held: u64, size: u64, output: &mut File, advance: &mut impl FnMut(u64)) -> Result<(), Failure> {
    let mut request = Agent::from(crate::http::client(PATIENCE).build()).get(url);
    if held > 0 {
        request = request.header("Range", format!("bytes={held}-"));
    }
    let response = request.call().map_err(|error| match error {
        ureq::Error::StatusCode(status @ 400..500) if !matches!(status, 408 | 429) => Failure::Refused(status),
        error => Failure::Network(error.to_string()),
    })?;
    let mut position = if response.status() == StatusCode::PARTIAL_CONTENT { held } else { 0 };
    output.seek(SeekFrom::Start(position)).map_err(Failure::Disk)?;
    let mut body = response.into_body().into_reader().take(size - position);
    let mut buffer = vec![0; 64 << 10];
    loop {
        let count = body.read(&mut buffer).map_err(|error| Failure::Network(error.to_string()))?;
        if count == 0 {
            return Ok(());
        }
        output.write_all(&buffer[..count]).map_err(Failure::Disk)?;
        position += count as u64;
        advance(position);
    }
}
