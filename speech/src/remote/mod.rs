//! Models behind an OpenAI-compatible API, which can stand in for the local ones.

mod completion;

use std::{
    io::{self, Read},
    thread,
    time::Duration,
};

pub use completion::Delta;
use futures::{SinkExt, Stream, StreamExt, channel::mpsc, executor::block_on};
use serde_json::{Value, json};
use ureq::{Agent, http::Uri};

use crate::{Error, Fault, SAMPLE_RATE, attempt, http};

/// The rate that the API fixes for raw speech.
pub const SPEECH_SAMPLE_RATE: u32 = 24_000;
const PATIENCE: Duration = Duration::from_secs(100);
const MAX_BODY_BYTES: u64 = 8 << 20;
const MAX_COMPLAINT_CHARS: usize = 200;
/// A tenth of a second.
const SPEECH_PIECE_BYTES: u64 = SPEECH_SAMPLE_RATE as u64 / 5;

#[derive(Clone)]
pub struct Service {
    agent: Agent,
    url: String,
    model: String,
    key: Option<String>,
}

/// Passes an item on, and fails once nobody is listening.
type Pass<'a, T> = &'a mut dyn FnMut(T) -> Result<(), Fault>;

impl Service {
    /// `url` is what comes before `/chat/completions` and the like.
    pub fn new(url: &str, model: &str, key: Option<&str>) -> Self {
        // Speech goes to this address and no other: by no redirect, and from this machine to itself by no proxy.
        let mut config = http::client(PATIENCE).max_redirects(0).http_status_as_error(false);
        if url.parse::<Uri>().is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"))) {
            config = config.proxy(None);
        }
        let url = url.trim_end_matches('/').into();
        Self { agent: config.build().into(), url, model: model.into(), key: key.map(Into::into) }
    }

    /// `request` is a chat completion's, without `model` and `stream`.
    pub fn complete(&self, mut request: Value) -> impl Stream<Item = Result<Delta, Error>> + use<> {
        (request["model"], request["stream"]) = (json!(self.model), json!(true));
        self.post("think", "chat/completions", as_json(&request), completion::read)
    }

    /// The words in sound at [`SAMPLE_RATE`].
    pub async fn transcribe(&self, samples: &[i16]) -> Result<String, Error> {
        let read = |body: &mut dyn Read, pass: Pass<String>| {
            let answer: Value = serde_json::from_reader(io::BufReader::new(body))?;
            pass(answer["text"].as_str().ok_or("the answer has no text")?.trim().into())
        };
        let mut answers = self.post("recognise speech", "audio/transcriptions", as_form(&self.model, samples), read);
        answers.next().await.unwrap_or_else(|| Err(crate::worker::crashed("recognise speech")))
    }

    /// Sound at [`SPEECH_SAMPLE_RATE`].
    pub fn speak(&self, text: &str, voice: &str) -> impl Stream<Item = Result<Vec<i16>, Error>> + use<> {
        let request = json!({ "model": self.model, "input": text, "voice": voice, "response_format": "pcm" });
        self.post("speak", "audio/speech", as_json(&request), |body, pass| {
            for index in 0.. {
                let mut piece = Vec::new();
                if body.take(SPEECH_PIECE_BYTES).read_to_end(&mut piece)? == 0 {
                    break;
                }
                if index == 0 && [&b"RIFF"[..], b"ID3", b"OggS", b"{\""].iter().any(|mark| piece.starts_with(mark)) {
                    return Err("the answer is not raw PCM".into());
                }
                pass(piece.as_chunks().0.iter().copied().map(i16::from_le_bytes).collect())?;
            }
            Ok(())
        })
    }

    /// Makes the request on a thread of its own, which hangs up at its next item once the stream is dropped.
    fn post<T: Send + 'static>(
        &self,
        doing: &'static str,
        path: &str,
        (content_type, body): (String, Vec<u8>),
        read: fn(&mut dyn Read, Pass<T>) -> Result<(), Fault>,
    ) -> mpsc::Receiver<Result<T, Error>> {
        let (mut sender, items) = mpsc::channel(16);
        let (service, url, mut spare) = (self.clone(), format!("{}/{path}", self.url), sender.clone());
        let exchange = move || {
            let outcome = service
                .send(&url, &content_type, &body)
                .and_then(|mut answer| read(&mut answer, &mut |item| Ok(block_on(sender.send(Ok(item)))?)));
            if let Err(cause) = outcome {
                let cause = format!("{url}: {}. Check that address, its model and its key.", service.shown(&cause));
                let _ = block_on(sender.send(Err(Error::Engine { doing, cause })));
            }
        };
        if let Err(error) = attempt(doing, || Ok(thread::Builder::new().name(doing.into()).spawn(exchange)?)) {
            let _ = spare.try_send(Err(error));
        }
        items
    }

    fn send(&self, url: &str, content_type: &str, body: &[u8]) -> Result<impl Read + use<>, Fault> {
        let mut request = self.agent.post(url).content_type(content_type);
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let (head, body) = request.send(body)?.into_parts();
        let answer = body.into_with_config().limit(MAX_BODY_BYTES).reader();
        if head.status.is_success() {
            return Ok(answer);
        }
        let answer: Value = serde_json::from_reader(io::BufReader::new(answer)).unwrap_or_default();
        Err(format!("{} {}", head.status, complaint(&answer).unwrap_or_default()).trim_end().into())
    }

    /// A service may quote the key, or send anything at all.
    fn shown(&self, cause: &Fault) -> String {
        let cause = self.key.iter().fold(cause.to_string(), |cause, key| cause.replace(key, "…"));
        cause.chars().filter(|c| !c.is_control()).take(MAX_COMPLAINT_CHARS).collect()
    }
}

fn complaint(answer: &Value) -> Option<&str> {
    answer["error"]["message"].as_str().or(answer["error"].as_str())
}

fn as_json(request: &Value) -> (String, Vec<u8>) {
    ("application/json".into(), request.to_string().into())
}

fn as_form(model: &str, samples: &[i16]) -> (String, Vec<u8>) {
    const BOUNDARY: &str = "qwenaudio-5f0c2e9b7a314d68";
    let field = format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=");
    let head = format!(
        "{field}\"model\"\r\n\r\n{model}\r\n{field}\"file\"; filename=\"speech.wav\"\r\nContent-Type: audio/wav\r\n\r\n"
    );
    let body = [head.into(), wav(samples), format!("\r\n--{BOUNDARY}--\r\n").into()].concat();
    (format!("multipart/form-data; boundary={BOUNDARY}"), body)
}

fn wav(samples: &[i16]) -> Vec<u8> {
    let mut file = io::Cursor::new(Vec::new());
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: SAMPLE_RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let written = hound::WavWriter::new(&mut file, spec).and_then(|mut writer| {
        samples.iter().try_for_each(|sample| writer.write_sample(*sample))?;
        writer.finalize()
    });
    written.expect("writing to memory cannot fail");
    file.into_inner()
}
