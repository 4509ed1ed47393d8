//! Files that are made from a model's file once, and kept beside the cache's own.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Write},
    path::Path,
};

use sha2::{Digest, Sha256};

use super::{Cache, FetchError, ModelFile, Progress};

impl Cache {
    /// What `read` finds in the file that `make` makes of `source`. Only if that file is missing or damaged is `source`
    /// needed. It ends in a checksum, and `read` must take all that comes before.
    pub(crate) fn derive<T>(
        &self,
        source: ModelFile,
        format: &str,
        report: impl FnMut(Progress),
        make: impl FnOnce(&Path, &mut dyn Write) -> io::Result<()>,
        read: impl Fn(&mut dyn Read) -> io::Result<T>,
    ) -> Result<T, FetchError> {
        let folder = self.folder.join(".qwenaudio");
        let path = folder.join(format!("{}.{format}", source.sha256));
        if let Ok(found) = read_checked(&path, &read) {
            return Ok(found);
        }
        let [source] = self.fetch([source], report)?;
        let partial = path.with_extension("incomplete");
        let make_once = || {
            fs::create_dir_all(&folder)?;
            let lock = File::create(path.with_extension("lock"))?;
            lock.lock()?;
            // Another process may have made it meanwhile.
            read_checked(&path, &read).or_else(|_| {
                // On a full disk, half a file would only keep it full.
                write_checked(&partial, |output| make(&source, output))
                    .inspect_err(|_| _ = fs::remove_file(&partial))?;
                fs::rename(&partial, &path)?;
                read_checked(&path, &read)
            })
        };
        make_once().map_err(|cause| FetchError::disk(&path, cause))
    }
}

fn write_checked(path: &Path, make: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = Hashed(BufWriter::new(File::create(path)?), Sha256::new());
    make(&mut output)?;
    let Hashed(mut file, hash) = output;
    file.write_all(&hash.finalize())?;
    file.flush()
}

fn read_checked<T>(path: &Path, read: impl Fn(&mut dyn Read) -> io::Result<T>) -> io::Result<T> {
    let mut input = Hashed(BufReader::new(File::open(path)?), Sha256::new());
    let found = read(&mut input)?;
    let Hashed(mut file, hash) = input;
    let mut checksum = [0; 32];
    file.read_exact(&mut checksum)?;
    if checksum == hash.finalize()[..] { Ok(found) } else { Err(io::Error::other("the file is damaged")) }
}

/// Hashes what passes through it.
struct Hashed<F>(F, Sha256);

impl<F: Read> Read for Hashed<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.update(&buffer[..*count]))
    }
}

impl<F: Write> Write for Hashed<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|count| self.1.update(&bytes[..*count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::{super::Entry, *};

    #[test]
    fn a_file_is_made_once_and_again_if_damaged_and_a_full_disk_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), endpoint: None };
        let sha256 = format!("{:x}", Sha256::digest("abc"));
        let source = ModelFile { repository: "a/b", revision: "1", path: "c", bytes: 3, sha256: &sha256, git_id: None };
        Entry::new(&cache.folder, source)
            .install(|partial| fs::write(partial, "abc").map_err(|cause| FetchError::disk(partial, cause)))
            .unwrap();
        let read = |input: &mut dyn Read| io::read_to_string(input.take(3));

        let full = cache.derive(source, "upper", drop, |_, _| Err(io::ErrorKind::StorageFull.into()), read);
        assert!(matches!(full, Err(FetchError::DiskFull(_))), "{full:?}");

        let makings = Cell::new(0);
        let make = |source: &Path, output: &mut dyn Write| {
            makings.update(|count| count + 1);
            output.write_all(&fs::read(source)?.to_ascii_uppercase())
        };
        let check = |expected| {
            assert_eq!((&*cache.derive(source, "upper", drop, make, read).unwrap(), makings.get()), ("ABC", expected));
        };
        check(1);
        check(1);
        let made = cache.folder.join(format!(".qwenaudio/{sha256}.upper"));
        File::options().write(true).open(made).unwrap().write_all(b"X").unwrap();
        check(2);
    }
}
