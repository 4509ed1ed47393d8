//! Short answers to general questions, by SmolLM2 at 4 bits.

mod honesty;
mod kernel;
mod matrix;
mod tokenizer;
mod transformer;
mod weights;

pub use honesty::oversteps;
use tokenizer::Tokenizer;
use transformer::Transformer;
use weights::{Shape, Weights};

use crate::{
    Error, attempt,
    models::{Cache, ModelFile, Progress, catalog},
};

const INSTRUCTIONS: &str = "You are a friendly voice assistant. Answer in one or two short, plain sentences. \
    Never write lists or code.";
/// A small model follows an example better than an instruction.
const EXAMPLES: [(&str, &str); 2] = [
    ("What is a compiler?", "It's a program that turns source code into machine code."),
    ("I'm a bit tired today.", "Sorry to hear that. A short break might help."),
];

const TURN_START: u32 = 1;
const TURN_END: u32 = 2;
/// Lower tokens are marks, any of which ends an answer.
const FIRST_TEXT_TOKEN: u32 = 17;
/// Of each message. With [`MAX_EARLIER`], this bounds the model's memory.
const MAX_MESSAGE_TOKENS: usize = 80;
pub const MAX_EARLIER: usize = 3;
/// Tokens read in one step, between which other work gets its turn.
const STEP_TOKENS: usize = 48;
/// A run of tokens this long is never said twice, which keeps the model out of loops.
const REPEAT_TOKENS: usize = 4;
/// Raised whenever the converted file's layout or rounding changes.
const FORMAT: &str = "4bit-v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Small,
    Medium,
    Large,
}

impl Size {
    pub fn name(self) -> &'static str {
        self.model().0.repository.rsplit('/').next().unwrap_or_default()
    }

    /// Of the download.
    pub fn megabytes(self) -> u64 {
        self.model().0.bytes.div_ceil(1_000_000)
    }

    fn model(self) -> (ModelFile<'static>, Shape) {
        let shape = |layers, heads, key_heads, inner, rope_theta| Shape {
            layers,
            heads,
            key_heads,
            inner,
            vocabulary: 49_152,
            rope_theta,
        };
        match self {
            Self::Small => (catalog::CHAT_135M, shape(30, 9, 3, 1536, 100_000.0)),
            Self::Medium => (catalog::CHAT_360M, shape(32, 15, 5, 2560, 100_000.0)),
            Self::Large => (catalog::CHAT_1_7B, shape(24, 32, 32, 8192, 130_000.0)),
        }
    }
}

/// What the model is to answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    /// Questions and their answers, oldest first. The last [`MAX_EARLIER`] count.
    pub earlier: Vec<(String, String)>,
    pub question: String,
}

impl Prompt {
    /// All that the model reads: roles, and their words.
    pub fn messages(&self) -> Vec<(&str, &str)> {
        let earlier = self.earlier[self.earlier.len().saturating_sub(MAX_EARLIER)..].iter();
        let exchanges = EXAMPLES.into_iter().chain(earlier.map(|(question, answer)| (&**question, &**answer)));
        let exchanges = exchanges.flat_map(|(question, answer)| [("user", question), ("assistant", answer)]);
        [("system", INSTRUCTIONS)].into_iter().chain(exchanges).chain([("user", &*self.question)]).collect()
    }
}

/// An answer in the making.
pub struct Draft {
    tokens: Vec<u32>,
    answer_start: usize,
    /// The tokens before this have been given out as text.
    told: usize,
}

pub struct Chat {
    tokenizer: Tokenizer,
    transformer: Transformer,
}

impl Chat {
    /// Downloads and converts the model if need be, and reads the instructions, so that no answer waits for that.
    pub fn load(cache: &Cache, size: Size, report: impl FnMut(Progress)) -> Result<Self, Error> {
        let (published, shape) = size.model();
        let [vocabulary] = cache.fetch([catalog::CHAT_VOCABULARY], drop)?;
        let convert = |published: &_, output: &mut dyn std::io::Write| weights::convert(shape, published, output);
        let weights = cache.derive(published, FORMAT, report, convert, |input| Weights::read(shape, input))?;
        let tokenizer = attempt("load its chat model", || Tokenizer::read(&vocabulary))?;
        let mut chat = Self { tokenizer, transformer: Transformer::new(shape, weights) };
        let mut opening = chat.begin(&Prompt::default());
        while chat.step(&mut opening).is_some_and(|words| words.is_empty()) {}
        Ok(chat)
    }

    pub fn begin(&self, prompt: &Prompt) -> Draft {
        let mut tokens: Vec<_> =
            prompt.messages().into_iter().flat_map(|(role, text)| self.message(role, text)).collect();
        tokens.push(TURN_START);
        tokens.extend(self.tokenizer.encode("assistant\n"));
        Draft { answer_start: tokens.len(), told: tokens.len(), tokens }
    }

    /// Does a few milliseconds' work, and gives the new text, which may be empty. `None` once the answer is complete.
    pub fn step(&mut self, draft: &mut Draft) -> Option<String> {
        let Self { tokenizer, transformer } = self;
        let reach = draft.tokens.len().min(transformer.known(&draft.tokens) + STEP_TOKENS);
        let mut scores = rten::thread_pool().run(|| transformer.scores(&draft.tokens[..reach]));
        if reach < draft.tokens.len() {
            return Some(String::new());
        }
        let answer = &draft.tokens[draft.answer_start..];
        for run in answer.windows(REPEAT_TOKENS).filter(|run| answer.ends_with(&run[..REPEAT_TOKENS - 1])) {
            scores[run[REPEAT_TOKENS - 1] as usize] = f32::MIN;
        }
        let best = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(TURN_END, |(token, _)| token);
        if best < FIRST_TEXT_TOKEN || answer.len() >= MAX_MESSAGE_TOKENS {
            return None;
        }
        draft.tokens.push(best);
        // A token may end inside a character, which then waits for the next.
        let words = tokenizer.decode(&draft.tokens[draft.told..]).inspect(|_| draft.told = draft.tokens.len());
        Some(words.unwrap_or_default())
    }

    fn message(&self, role: &str, text: &str) -> Vec<u32> {
        let text = &text[..text.floor_char_boundary(16 * MAX_MESSAGE_TOKENS)];
        let body = self.tokenizer.encode(&format!("{role}\n{}", text.trim())).into_iter().take(MAX_MESSAGE_TOKENS);
        [TURN_START].into_iter().chain(body).chain([TURN_END]).chain(self.tokenizer.encode("\n")).collect()
    }
}
