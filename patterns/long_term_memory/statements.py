"""Cut a message into statements that mean the same alone. Only these are ever remembered."""

import re
import unicodedata

LONGEST_MESSAGE = 8_000  # characters; the rest is not read for facts
LONGEST_LEAD_IN = 200

# A sentence doesn't end inside a quotation, after an abbreviation, or before what takes it back.
SENTENCE = re.compile(
    r"""(?: "[^"]*" | “[^”]*” | «[^»]*» | 「[^」]*」 | (?<!\w)'[^']*'(?!\w) | . )+?
    (?: (?<!\b[A-Z])(?<!\b[DMS][rst])(?<!\bMrs)(?<!\.\w)(?<!\.) \.\s | [!?؟]\s | \n(?![a-z])
      | [。।។\uff01\uff1f] | $ )
    (?! \s{0,9} (?i: just\ kidding | not\ (really|true|any\w*) | only\ if | unless | except
      | (actually|well|no|wait),?\ (no|wait|not|only|on) | I\ meant? | scratch\ that ) \b )""",
    re.VERBOSE | re.DOTALL,
)
LAST_CLAUSE = re.compile(r"(?:^|[,;،\uff0c])(?:[^,;،\uff0c]|(?<=\d),\d)*[?؟\uff1f]\W?$")
# As in "I am diabetic so what can I eat?", where no comma sets the question off.
BEFORE_A_QUESTION = re.compile(
    r"^((?:I|my)\b[^,;]*?)(?: ?[-\u2013\u2014]{1,2}| so)?[ \u2014]"
    r"(?=(?:what|which|where|how) (?:\w+ )?(?:can|could|should|do) (?:I|you)\b.*\?$)",
    re.IGNORECASE,
)
FORGETTING = re.compile(
    r"^(?!I\b).*\b(don.t|do not|never) (remember|save|store) (this|that|it|my|the)\b.*"
    r"|(^|[,;] |^.*\b(please|you) )(forget|delete|erase|remove|drop)\b.*?([,;] (?=I\b)|$)",
    re.IGNORECASE,
)
# "Tom wrote:", "I don't eat:" and "Imagine that ..." govern all that follows.
LEAD_IN = re.compile(r".*?(:(?= |$)|\uff1a)|(suppose|imagine|pretend|let.s say)\b.*", re.IGNORECASE)
OPENING = re.compile(
    r"^([-*•] |(hi|hello|hey|by the way|btw|fyi)[,!:] |((can|could) you )?(please )?"
    r"(remember|don.t forget)( that|:) )+",
    re.IGNORECASE,
)
BETWEEN_CLAUSES = re.compile(r"(?:,? and|,? but|[,;]) (?=(?:I|my)\b)", re.IGNORECASE)
# What may reach over into the next clause: a condition, a report, a wish, another time.
REACHES_OVER = re.compile(
    r"[\"“«:]|\. (?:actually|well|no|wait|except|scratch|I meant?)\b"
    r"|\b(if|unless|when\w*|once|until|whether|provided|assuming|as long as|in case|that"
    r"|would|could|might|may|will|used to|was|were|sa(y|ys|id)|t(ell|ells|old)|wr(ites?|ote)"
    r"|(think|thought|believ|claim|wish|hope|dream|pretend|imagin|suppos|doubt|den[yi]|hear)\w*"
    r"|lie[ds]?|jok\w+|kidding|true|this)\b",
    re.IGNORECASE,
)
ONE_SUBJECT = re.compile(
    r"(I\W\w|my (\S+ ){1,3}(is|are|has)\b)(?!.*\b(I|he|she|they)\b)", re.IGNORECASE
)
SECRET = re.compile(
    r"\b(pass(word|wort|phrase|code)(?!s? manager)|passwd|pwd|contraseña|mot de passe|senha"
    r"|(api|access|secret|private|ssh|licen[cs]e)[ _-]?(key|token)|(seed|recovery) phrase|cvv"
    r"|(?-i:PIN)\b|(pin|key|token|secret|(door|alarm|security|access) code)( is\b|:|=))"
    r"|парол|密码|密碼|密钥|パスワード|비밀번호|รหัสผ่าน|पासवर्ड|كلمة (المرور|السر)"
    r"|(?<![a-z])(sk-|gh[pousr]_|xox.-|AKIA|AIza)[\w-]{16}|(?=[a-z]{0,23}\d)[a-z\d]{24}"
    r"|(?<![+\d])(\d[ -]?){15}|://[^/\s:]+:[^/\s]+@",
    re.IGNORECASE,
)


def statements(message: str) -> list[str]:
    """Without secrets, and without questions and requests to forget, which are no news."""
    found, lead_in, follows_secret = [], "", False
    read = sentences(message[:LONGEST_MESSAGE])
    for sentence in read[:-1] if len(message) > LONGEST_MESSAGE else read:  # half may lack its "if"
        told = OPENING.sub("", sentence)
        if "remember that" not in sentence.casefold():
            told = LAST_CLAUSE.sub("", BEFORE_A_QUESTION.sub(r"\1, ", told))
        told = FORGETTING.sub("", told).rstrip(" .!?。")
        governs = LEAD_IN.match(told)
        if told and not (governs and governs[0] == told):
            found += [
                one for one in clauses(lead_in + told) if _is_plain(one) or not follows_secret
            ]
        follows_secret = is_secret(sentence)  # "Can you keep my password? It is ..."
        if governs and (governs[0] == told or not (lead_in or _is_plain(governs[0][:-1]))):
            lead_in += governs[0].removesuffix(":") + ": "
        if len(lead_in) > LONGEST_LEAD_IN or (":" in sentence and FORGETTING.match(sentence)):
            break  # what follows is pasted text, or is to be forgotten
    return [statement for statement in found if not is_secret(statement)]


def sentences(text: str) -> list[str]:
    printable = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    found = (" ".join(sentence[0].split()) for sentence in SENTENCE.finditer(printable))
    return [sentence for sentence in found if sentence]


def clauses(sentence: str) -> list[str]:
    """Only plain English clauses about the user stand alone. Any other sentence stays whole."""
    parts = BETWEEN_CLAUSES.split(sentence)
    return parts if all(map(_is_plain, parts)) else [sentence]


def _is_plain(clause: str) -> bool:
    return bool(ONE_SUBJECT.match(clause)) and not REACHES_OVER.search(clause)


def is_secret(text: str) -> bool:
    return bool(SECRET.search(plain(text)))


def plain(text: str) -> str:
    """For comparing: with no wide letters, joiners or contractions."""
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    return text.replace("n't", " not").replace("'m ", " am ").replace("'ve ", " have ")
