//! Whom words that are no command are for. The chat model knows neither the project nor the present, and can do
//! nothing, so every doubt goes to the agent.

use std::sync::LazyLock;

use regex::Regex;

use super::{Intent, phrases::OPENERS, whole};

const QUESTIONS: &str = "(what|whats|who|whos|whose|when|whens|where|wheres|why|how|hows|which|explain|define|describe
    |is|are|was|were|does|did|(do|can|could|should|would|will) (i|a|an|[a-z]+s|people)|(in|on|at) (what|which)) .+
    |((something|a bit|a little|more) )?about .+|remind me (what|who|when|where|why|how) .+|.+ (is|are|means|was|works)|why|how (so|come)";
const SMALL_TALK: &str = "((give|tell|teach) me |say |share |know )?(a|an|another|some|any|something)( [a-z]+){0,2}
        ( (jokes?|facts?|story|riddle|poem|quote|advice|recipe|synonym)| funny| interesting| nice)( (about|for|on) .+)?
    |(im|i am|i feel|im feeling|i was)( (so|really|very|a bit|a little|kind of|pretty|quite|feeling))*
        ( (tired|bored|hungry|sleepy|exhausted|happy|sad|stressed|excited|frustrated|fine|good|great|ok|okay|back|cold|sick))( .+)?
    |i (love|like|hate|enjoy|miss|had|could use) .+|(its|it is|its been|what) (a |an |such a )?([a-z]+ ){1,2}(day|week|morning|night)( .+)?
    |(do|would) you (like|love|prefer|enjoy|ever|dream|believe|rather|have (a|any) (favou?rite|hobbies|feelings|pets))( .+)?
    |(youre|you are) .+|(recommend|name|spell|translate) .+|have you ever .+";

/// Things in a project. After "the" or "my" they mean one that exists; after "a" they are only an idea.
const PROJECT_NOUNS: &str = "api app application backend benchmark branch bug build cache change changelog check ci class \
    client code codebase command commit compiler component config configuration container coverage crash crate database \
    dependencie dependency deploy deployment diff directory disk doc documentation endpoint environment error exception \
    failure feature file fix folder frontend function handler implementation import issue job library lint linter log \
    login machine main merge method migration module output package page parser patch pipeline port pr problem process \
    production program project query queue readme refactor release repo repository request result review route schema \
    script server service setting site source staging suite table task test ticket timeout todo upgrade variable version \
    warning website worker";
const POINTERS: &str = "the my your that which what any many all";
/// They end the phrase that a pointer began.
const BREAKS: &str = "a an of between for in is are does do";
/// The project, the agent's own doings, or the present.
const BEYOND_CHAT: &str = "(.* )?(we|weve|our|ours|us|here|this|these|those|(on|in|to|into) (main|master|production|staging)
    |(did|have) you [a-z]+|you (just|did|made|wrote|ran|found|[a-z]+ed)|defined|implemented|configured|installed|uncommitted
    |failing|broken?|deployed|merged|pushed|committed|changed|went wrong|ci|weather|forecast|news|latest|current(ly)?|right now
    |price|stock|score|(whats|what is) (left|next)|calendar|inbox|emails?)( .*)?";
const PRONOUNS: &str =
    "(.* )?(it|its|that|they|them|he|she|his|her|there|one)( .*)?|(and|what about|how about) .+|why|how (so|come)";

struct Patterns {
    opening: Regex,
    question: Regex,
    small_talk: Regex,
    beyond_chat: Regex,
    pronoun: Regex,
    code: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    opening: whole(&format!("(({OPENERS}|i wonder|quick question|any idea) )*(?<rest>.*)")),
    question: whole(QUESTIONS),
    small_talk: whole(SMALL_TALK),
    beyond_chat: whole(BEYOND_CHAT),
    pronoun: whole(PRONOUNS),
    code: Regex::new(r"\w[_/]\w|\w\w\.[a-z]{2}|[`(]").expect("the pattern is well formed"),
});

/// `words` are those of `utterance`.
pub fn of(utterance: &str, words: &str) -> Intent {
    let Patterns { opening, question, small_talk, beyond_chat, pronoun, code } = &*PATTERNS;
    let rest = opening.captures(words).and_then(|found| found.name("rest")).map_or(words, |rest| rest.as_str());
    let is_small_talk = small_talk.is_match(rest);
    let asks_for_a_deed = beyond_chat.is_match(&rest.replace("have you ever", "")) || code.is_match(utterance);
    // What follows a first sentence may be an order.
    let is_one_sentence = super::sentences(utterance).filter(|sentence| sentence.split(' ').count() > 2).count() <= 1;
    let is_elliptic = words.starts_with("and ") && utterance.ends_with('?') && !words.contains("you");
    if asks_for_a_deed || names_project_thing(rest) || !is_one_sentence {
        Intent::Work
    } else if is_small_talk {
        Intent::Chat
    } else if !question.is_match(rest) && !is_elliptic {
        Intent::Work
    } else if is_elliptic || pronoun.is_match(rest) && rest.split(' ').count() <= 6 {
        Intent::FollowUp
    } else {
        Intent::Chat
    }
}

fn names_project_thing(words: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let is_noun = |word: &str| {
        [Some(word), word.strip_suffix('s'), word.strip_suffix("es")]
            .into_iter()
            .flatten()
            .any(|stem| is_in(PROJECT_NOUNS, stem))
    };
    let words: Vec<_> = words.split(' ').collect();
    let points_at_one =
        |at: usize| words[at + 1..].iter().take(3).take_while(|word| !is_in(BREAKS, word)).any(|word| is_noun(word));
    (0..words.len()).any(|at| is_in(POINTERS, words[at]) && points_at_one(at))
}
