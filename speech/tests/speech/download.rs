//! The model cache, against a hub on loopback.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    sync::{LazyLock, mpsc},
    thread,
    time::{Duration, SystemTime},
};

use qwenaudio_speech::models::{Cache, FetchError, ModelFile, Progress};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

const SIZE: usize = 200_000;
static CONTENT: LazyLock<Vec<u8>> = LazyLock::new(|| (0..SIZE).map(|index| (index % 251) as u8).collect());
static SHA256: LazyLock<String> = LazyLock::new(|| format!("{:x}", Sha256::digest(&*CONTENT)));

#[derive(Clone, Copy)]
enum Reply {
    Sound,
    CutAfter(usize),
    IgnoringRange,
    Garbled,
    Overlong,
    Status(u16),
    HangUp,
}

struct World {
    home: TempDir,
    cache: Cache,
    /// The offset that each request asked for.
    requests: mpsc::Receiver<usize>,
}

impl World {
    /// The hub gives these replies, one a request, and then hangs up on all.
    fn new(replies: &[Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = Some(format!("http://{}/", listener.local_addr().unwrap()));
        let (log, requests) = mpsc::channel();
        let replies = Vec::from(replies).into_iter().chain(std::iter::repeat(Reply::HangUp));
        thread::spawn(move || {
            replies.zip(listener.incoming()).for_each(|(reply, stream)| serve(stream.unwrap(), reply, &log))
        });
        let home = TempDir::new().unwrap();
        Self { cache: Cache { folder: home.path().join("hub"), endpoint }, home, requests }
    }

    fn blob(&self) -> PathBuf {
        self.home.path().join("hub/models--maker--model/blobs").join(&*SHA256)
    }

    fn plant(&self, extension: &str, bytes: &[u8]) {
        fs::create_dir_all(self.blob().parent().unwrap()).unwrap();
        fs::write(self.blob().with_extension(extension), bytes).unwrap();
    }

    #[track_caller]
    fn check_fetch(&self, offsets: &[usize]) {
        assert!(fs::read(fetch(&self.cache, drop).unwrap()).unwrap() == *CONTENT, "the content differs");
        assert_eq!(self.requests.try_iter().collect::<Vec<_>>(), offsets);
    }

    fn overwrite_blob(&self, modified: impl Fn(SystemTime) -> SystemTime) {
        let mut blob = File::options().write(true).open(self.blob()).unwrap();
        let before = blob.metadata().unwrap().modified().unwrap();
        blob.write_all(b"damage").unwrap();
        blob.set_modified(modified(before)).unwrap();
    }
}

fn serve(mut stream: TcpStream, reply: Reply, log: &mpsc::Sender<usize>) {
    let head: Vec<_> =
        BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], "GET /maker/model/resolve/abc123/onnx/model.onnx HTTP/1.1");
    let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    log.send(range.unwrap_or(0)).unwrap();
    let status = if range.is_some() { 206 } else { 200 };
    let rest = CONTENT[range.unwrap_or(0)..].to_vec();
    let (status, body) = match reply {
        Reply::Sound | Reply::CutAfter(_) => (status, rest),
        Reply::IgnoringRange => (200, CONTENT.clone()),
        Reply::Garbled => (status, vec![0; rest.len()]),
        Reply::Overlong => (status, rest.repeat(2)),
        Reply::Status(status) => (status, Vec::new()),
        Reply::HangUp => return,
    };
    let sent = if let Reply::CutAfter(bytes) = reply { bytes } else { body.len() };
    write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len()).unwrap();
    // The client may stop reading an overlong body.
    let _ = stream.write_all(&body[..sent]);
}

fn fetch(cache: &Cache, report: impl FnMut(Progress)) -> Result<PathBuf, FetchError> {
    let file = ModelFile {
        repository: "maker/model",
        revision: "abc123",
        path: "onnx/model.onnx",
        bytes: SIZE as u64,
        sha256: &SHA256,
        git_id: None,
    };
    cache.fetch([file], report).map(|[path]| path)
}

#[test]
fn a_download_reports_progress_and_lands_in_the_hubs_layout() {
    let world = World::new(&[Reply::Sound]);
    let mut percents = Vec::new();
    let path = fetch(&world.cache, |progress| percents.push(progress.percent())).unwrap();
    assert_eq!(path, world.cache.folder.join("models--maker--model/snapshots/abc123/onnx/model.onnx"));
    assert_eq!(fs::read_link(&path).unwrap(), PathBuf::from("../../../blobs").join(&*SHA256));
    assert!(percents.is_sorted() && percents.len() > 2 && percents.last() == Some(&100), "{percents:?}");
}

#[test]
fn a_later_start_neither_downloads_nor_hashes() {
    let world = World::new(&[Reply::Sound]);
    world.check_fetch(&[0]);
    // Only hashing could notice this.
    world.overwrite_blob(|before| before);
    let offline = Cache { endpoint: None, ..world.cache.clone() };
    assert!(fetch(&offline, |_| panic!("there is nothing to report")).is_ok());
}

#[test]
fn a_damaged_file_is_fetched_again() {
    let world = World::new(&[Reply::Sound; 3]);
    world.check_fetch(&[0]);
    world.overwrite_blob(|before| before + Duration::from_secs(5));
    world.check_fetch(&[0]);
    world.plant("", &CONTENT[..10]);
    world.check_fetch(&[0]);
}

#[test]
fn another_clients_copy_is_used() {
    let world = World::new(&[]);
    world.plant("", &CONTENT);
    world.check_fetch(&[]);
}

#[test]
fn a_broken_download_resumes_now_or_at_the_next_start() {
    let world = World::new(&[Reply::CutAfter(50_000), Reply::CutAfter(20_000), Reply::HangUp, Reply::Sound]);
    let error = fetch(&world.cache, drop).unwrap_err();
    assert!(matches!(error, FetchError::Network { .. }), "{error}");
    world.check_fetch(&[0, 50_000, 70_000, 70_000]);
}

#[test]
fn a_hub_may_ignore_the_range_or_send_too_much() {
    World::new(&[Reply::CutAfter(50_000), Reply::IgnoringRange]).check_fetch(&[0, 50_000]);
    World::new(&[Reply::Overlong]).check_fetch(&[0]);
}

#[test]
fn a_bad_partial_file_is_started_afresh() {
    for (length, offsets) in [(1000, &[1000, 0][..]), (SIZE + 1, &[0])] {
        let world = World::new(&[Reply::Sound; 2]);
        world.plant("incomplete", &vec![7; length]);
        world.check_fetch(offsets);
    }
}

#[test]
fn concurrent_fetches_download_once() {
    let world = World::new(&[Reply::Sound]);
    let cache = &world.cache;
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| fetch(cache, drop).unwrap()))));
    world.check_fetch(&[0]);
}

#[test]
fn each_failure_says_what_to_do() {
    let failure = |cache: &Cache| fetch(cache, drop).unwrap_err().to_string();
    for (replies, advice) in [
        (&[Reply::Garbled; 2][..], "failed its checksum"),
        (&[Reply::Status(404)], "status 404. Check HF_ENDPOINT"),
        (&[Reply::Status(503)], "check the connection"),
        (&[Reply::HangUp], "check the connection"),
    ] {
        let world = World::new(replies);
        let message = failure(&world.cache);
        assert!(message.contains(advice) && !world.blob().exists(), "{message}");
    }
    let world = World::new(&[]);
    assert!(failure(&Cache { endpoint: None, ..world.cache.clone() }).contains("HF_HUB_OFFLINE"));
    fs::write(&world.cache.folder, "a file where the folder should be").unwrap();
    assert!(failure(&world.cache).contains("Set HF_HOME"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_as_such() {
    let world = World::new(&[Reply::Sound]);
    fs::create_dir_all(world.blob().parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("/dev/full", world.blob().with_extension("incomplete")).unwrap();
    let message = fetch(&world.cache, drop).unwrap_err().to_string();
    assert!(message.contains("is full. Free some space"), "{message}");
}
