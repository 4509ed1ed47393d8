//! The router's English, as patterns over lower-case words with no punctuation.

use super::Intent;

pub const HESITATIONS: &str = "um umm uh uhh er erm ah eh hm hmm mm mmm";

/// Words on which a sentence seldom ends.
pub const DANGLING: &str = "a an the and or but then to of for from with into in at by about because if when which \
    my our your its their is are should could would also like um uh er";

/// What may come before and after any command.
pub const OPENERS: &str = "hey|hi|hello|ok|okay|alright|so|and|well|oh|now|actually|please|just|sorry|excuse me|thanks
    |by the way|(can|could|would|will) you|i (want|need) you to|lets|tell me|do you know|let me know";
pub const CLOSERS: &str = "please|now|right now|then|again|yet|so far|for me|thanks|thank you";

/// The first that matches wins.
pub const COMMANDS: &[(Intent, &str)] = &[
    (
        Intent::Time,
        "what time (is it|it is)( here)?|(whats|what is|what) the (current )?time( is)?|(the )?(current )?time
        |(do you have|have you got) the time|how late is it",
    ),
    (
        Intent::Date,
        "(what|which) (day|date)( of the week)? (is it|it is|is)( today)?|(the |todays )?date
        |(whats|what is) (the date( today)?|todays date|the day|today)",
    ),
    (
        Intent::Status,
        "((whats|what is|was|check|give me|is there|any|(can|could) i (get|have)|(do you have|got)( any)?|i (want|need)) )?((the|an|a|your|any) )?(current |quick )?(status|progress|updates?|news)
            ( update| report)?( (of|on) (it|that|this|(the|my|that) ([^ ]+ )?(tasks?|work|job|request)))?
        |(hows|how is|how are|how) (it|that|things|we|(the|my|that) ([^ ]+ )?(tasks?|work|job|agent|request))( is)?
            ( (going|doing|coming( along)?|progressing|getting on))?
        |(is|are|has|have|did) (it|that|you|we|they|(the|my|that) (tasks?|work|job|agent))
            ( (still|nearly|almost|already))? (done|finish|finished|ready|complete|running|working( on (it|that))?|going|busy)
        |(whats|what is|what are) (you|it|the agent) (doing|working on|up to)|whats (happening|going on|running)
        |how (far( along)? (are you|is it)|much longer( (will|is|does|do) (it|that|you)( going to)? (take|be|need))?|much is left|long (will|is) (it|that) (going to )?take)
        |where are we( at)?|(list|what are) (my|the) tasks",
    ),
    (
        Intent::CancelAll,
        "(cancel|abort) (everything|it all|them all|all( of (it|them))?)
        |(cancel|abort|stop) (all( of)?( the| my)?|both|every) (tasks?|jobs?|work)",
    ),
    (
        Intent::Cancel,
        "((never mind|no|wait|stop) )?((cancel|abort)( (it|that|this))?
        |(cancel|abort|stop) ((the|that|this|my) )?((current|last|latest|running) )?(task|job|work|request|agent)
        |stop working( on (it|that|this))?|(cancel|stop) what (youre|you are) doing)",
    ),
    (
        Intent::UnsureCancel,
        "stop( (it|that|this|everything))?|never ?mind( that)?|(forget( about)?|scrap|scratch|drop|kill) (it|that)
        
        |(cancel|cancell?ed|council|counsel|[ck][ae]n[cs][eio]l)( (it|that|back|everything|(the|a|my) ([^ ]+ )?(task|job|request)))?
        |(dont|do not|(should|shall|can|could|did) (i|we)|maybe( we should)?) (cancel|abort|stop)
            ( (it|that|everything|(the|a) (task|job|work)))?",
    ),
    (
        Intent::More,
        "((say|read|hear|give me|i want to hear) )?(more|the rest|(the |more )?details)( (about|of|on) (it|that|this))?
        |go on|keep (reading|talking)|what else|(whats|what is) the rest",
    ),
    (Intent::AskAgent, "(ask|tell|(send|pass|give) (it|that)( on)? to) (the|my) agent( (that|instead|about (it|that)))?"),
    (
        Intent::Sleep,
        "(you can )?(go( back)? to sleep|sleep|stop listening|take a (nap|break)|go (on |to )?stand ?by)( for (now|a while|a bit))?
        |(enter )?sleep mode|time to sleep",
    ),
    (Intent::Repeat, "(say|repeat) (that|it)|repeat|come again|pardon( me)?|what( did you( just)? say| was that)?|huh"),
    (Intent::Help, "help( me)?|what can (you do|i say)|(who|what) are you|(whats|what is) your name"),
    (
        Intent::Thanks,
        "((great|perfect|nice|cool|good|awesome) )?(thanks|thank you|cheers)( (a lot|so much|very much))?
        |(good|great|nice) (job|work)|well done",
    ),
    (
        Intent::Greeting,
        "(hello|hi|hey|howdy|good (morning|afternoon|evening))( there)?|how are you( doing)?( today)?|whats up
        |(are you|you) (still )?(there|listening)|hear me",
    ),
    (Intent::Farewell, "(good ?)?bye( bye)?|good night|see you( later| tomorrow)?|thats all"),
    (
        Intent::Acknowledgement,
        "ok|okay|alright|all right|right|(thats )?(great|good|cool|nice|fine|perfect|awesome|interesting)|got it|i see|oh|wow
        |sounds good|no (problem|worries)|wait|(hold|hang) on|(wait |give me |just )?(a|one) (second|sec|moment|minute)
        |let me (think|see)|(be )?quiet|shut up|stop talking|(thats )?enough|sorry|mhm|nothing",
    ),
    (
        Intent::Fragment,
        "[a-z]|you|it|the|an|and|so|but|or|well|to|that|this|then|now|please|maybe|i (want|need|think)( to)?|(can|could) you
        |i dont know|(im )?not sure",
    ),
];

/// As the last sentence of several, these take the others back.
pub const RETRACTIONS: &str = "((no|oh|wait|actually|sorry|ok|okay) )*
    (no|wait|stop( talking)?|(be )?quiet|(cancel|scratch|scrap|forget) (that|it)|dont( do (it|that))?)( please)?";

/// Consent is one or more of these, and nothing else but [`STANDING`] and [`COURTESIES`].
pub const AFFIRMATIVES: &str = "yes|yeah|yep|yup|sure|ok|okay|alright|all right|of course|absolutely|certainly|definitely
    |go ahead|go for it|proceed|please do|(do|run|allow|approve) (it|that|this)|allow|allowed|approved?|(thats|that is|its) (fine|ok|okay)
    |fine|sounds good|you (can|may)|i (agree|approve)";
pub const STANDING: &str = "always|from now on|every time|stop asking( me)?|(dont|do not) ask( me)? (again|any ?more)";
pub const COURTESIES: &str = "please|thanks|thank you|and|oh|no problem|(just )?(this )?once|this time";

pub const REFUSALS: &str = "no|nope|nah|no way|never|not (now|yet|that)|(absolutely|certainly|definitely|of course) not
    |(dont|do not)( (do|run|allow) (it|that|this)| go ahead| proceed| allow)?|(deny|reject|refuse|decline|skip|stop)( (it|that|this))?
    |denied|rejected|id rather (not|you didnt)";

/// Words that make an utterance a reaction to the question, when they open it.
pub const REACTIONS: &str =
    "maybe|perhaps|probably|i (guess|suppose|think so|dont (know|think))|(im )?not sure|why|wait
    |((what|which) )?(is|will|would|does) (it|that|this)|whats (it|that|this)|(what|which) (command|file)";

/// First words of a remark on a refusal, rather than of a new request.
pub const REMARKS: &str = "dont do not never thats that its it this i im id too please because leave";
