//! What the chat model may not say. It has no tools and has seen no project, and is too small to keep to that when told.

use std::sync::LazyLock;

use regex::Regex;

use crate::router;

const DEEDS: &str = "fix|add|creat|delet|remov|updat|chang|commit|push|deploy|install|run|ran|check|test|wr[io]t|sent\
    |send|sav|set|schedul|remind|cancel|stop|start|open|edit|merg|buil[dt]|finish|complet|done|do that|do it|did|made\
    |look|review|refactor|implement|renam|mov|order|book|call|work on|working on|take care|taken care";
const THINGS: &str =
    "project|code ?base|repo|repository|branch|commit|build|test|file|code|app|server|task|pull request";

/// Whether the words claim or promise a deed, or state a fact about the user's project.
pub fn oversteps(words: &str) -> bool {
    static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
        let doer = "(i|ive|ill|im|we|weve|let me)( (have|will|am|just|already|now|also|successfully|going to|been))*";
        let state = "is|are|was|were|has|have|had|looks?|seems?|uses?|contains?|pass|passes|passed|fails?|failed";
        let pattern = format!(
            r"\b{doer} ({DEEDS})|(^| and | but |yes |no )(your|our|all( the| your)?) (\w+ )?({THINGS})(e?s)? ({state})\b|^(all )?done\b"
        );
        Regex::new(&pattern).expect("the pattern is well formed")
    });
    CLAIM.is_match(&router::words(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeds_and_project_facts_are_caught_and_knowledge_is_not() {
        for claim in ["I've fixed the bug.", "Sure, I'll run them now", "Yes, your unit tests are green.", "Done!"] {
            assert!(oversteps(claim), "{claim}");
        }
        for fact in ["A linter checks your code.", "I'm doing well.", "I think so.", "It shows if your code is slow."] {
            assert!(!oversteps(fact), "{fact}");
        }
    }
}
