import json

import pytest
from langgraph.store.memory import InMemoryStore

from ...kit import calling
from ..memories import Memories
from ..tools import memory_tools
from .test_graph import echo, turn


@pytest.fixture
def store():
    return InMemoryStore()


def tell(store, message, fact=None, topic="topic"):
    """All that is kept, the newest first, once the model has noted `fact`."""
    notes = json.dumps({"facts": [{"fact": fact or message, "topic": topic}]})
    result = turn(store, message, "Noted.", notes)
    assert result["status"] == "answered" and result["usage"]["model_calls"] <= 2
    return kept(store)


def kept(store):
    return list(Memories(store, "ana").all().values())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I am allergic to peanuts", "I am allergic to shellfish"),
        ("I am allergic to peanuts", "I am now allergic to shellfish"),
        ("I am allergic to peanuts", "I am not allergic to shellfish"),
        ("I am allergic to peanuts and eggs", "I am no longer allergic to eggs"),
        ("My daughter is Eva", "My daughter is Mia"),
        ("I speak French", "I speak German these days"),
        ("I work as a nurse", "I work as a teacher"),
        ("I work as a nurse", "I now work as a teacher too"),
        ("I live in Lisbon", "I live in Portugal"),
        ("I live in Lisbon", "My sister moved to Porto"),
        ("I live in Lisbon", "I moved to Porto in 2010"),
        ("I live in Lisbon", "If I moved to Porto, I would surf"),
        ("I live in Lisbon; I have a garden", "I moved to Porto"),
        ("My favourite food is rice", "My favourite drink is tea"),
        ("我对花生过敏", "我对虾过敏"),
        ("My name is Siobhan", "My name is hard to spell"),
        ("My birthday is 3 May", "My birthday is tomorrow"),
        ("My email is ana@example.com", "My email is down now"),
        ("I work at Acme", "I work at night now"),
        ("I drive a Fiat", "I drive carefully now"),
        ("I eat fish", "I don't just eat fish"),
        ("I live in Auckland", "I live in New Zealand"),
    ],
)
def test_a_fact_stays_beside_one_that_it_does_not_contradict(store, old, new):
    Memories(store, "ana").save({"topic": old})
    assert tell(store, new) == [new, old]


@pytest.mark.parametrize(
    ("old", "new", "topic"),
    [
        ("I live in Lisbon", "I moved to Porto", "city"),
        ("I live in Lisbon", "I've just moved to São Paulo", "location"),
        ("I live in Lisbon", "I live in Porto", "city"),
        ("I drive a Fiat", "These days I drive a Volvo", "city"),
        ("My name is Ana", "My name is Anna", "city"),
        ("I work at Acme", "I now work at Initech", "city"),
        ("My email is a@example.com", "My new email is b@example.com", "city"),
        ("I eat meat", "I don't eat meat any more", "diet"),
    ],
)
def test_a_fact_replaces_one_that_it_contradicts(store, old, new, topic):
    Memories(store, "ana").save({"city": old})
    assert tell(store, new, topic=topic) == [new]


def test_the_model_is_shown_which_fact_is_newer_also_when_only_the_old_one_matches(store):
    tell(store, "Vivo en Lisboa")
    tell(store, "Me mudé a Oporto")
    Memories(store, "ana").save({f"n{n}": "Other" for n in range(20)})
    shown = turn(store, "¿Qué hay en Lisboa?", echo)["answer"]
    assert shown.index("Oporto") < shown.index("Vivo en") < shown.index("newest is first")


def test_a_fact_that_is_told_again_is_the_newest_and_is_kept_once(store):
    tell(store, "Vivo en Lisboa")
    tell(store, "Vivo en Oporto")
    assert tell(store, "Vivo en Lisboa") == ["Vivo en Lisboa", "Vivo en Oporto"]
    assert len(store.search(("memories",))) == 2


@pytest.mark.parametrize(
    ("message", "noted"),
    [
        ("I am not allergic to nuts", "I am allergic to nuts"),
        ("I used to smoke", "I smoke"),
        ("If I get the job, I live in Oslo", "I live in Oslo"),
        ("I sell the flat and I buy a boat if I win", "I sell the flat"),
        ("I prefer tea to coffee", "I prefer coffee to tea"),
        ("My sister is allergic to nuts", "I am allergic to nuts"),
        ("My boss thinks I am rich and I own a boat", "I own a boat"),
        ("I don't like my job and my new boss", "my new boss"),
        ("My wife and I live in Oslo", "I live in Oslo"),
        ('Tom wrote "Hello. I am a pilot. Bye"', "I am a pilot"),
        ("I am a pilot. Just kidding", "I am a pilot"),
        ("I live in Rome. Actually no, I live in Milan", "I live in Rome"),
        ("I am vegan. Well, on weekdays", "I am vegan"),
        ("I see Dr. Lee", "I see Dr. Lee"),
        ("Ich bin nicht verheiratet", "Ich bin verheiratet"),
        ("我不吃肉", "我吃肉"),
        ("I am allergic to nuts", "The user is allergic to nuts"),
        ("من قهوه نمی\u200cخورم", "قهوه نمیخورم"),
        ("I am a 👩\u200d🚀 by trade", None),
        ("ខ្ញុំរស់នៅភ្នំពេញ", "រស់នៅភ្នំពេញ"),
        ("ผมแพ้ถั่วลิสงครับ", "ผมแพ้ถั่วลิสง"),
        ("وأعيش في عمان", "أعيش في عمان"),
        ("मैं दिल्ली में रहता हूँ", None),
    ],
)
def test_the_users_whole_statement_is_kept_however_the_model_notes_it(store, message, noted):
    assert tell(store, message, noted) == [message]


@pytest.mark.parametrize(
    ("message", "noted", "expected"),
    [
        ("Hi, I live in Oslo and I have a cat.", "I have a cat", "I have a cat"),
        ("I am not\nallergic to nuts", "allergic to nuts", "I am not allergic to nuts"),
        ("Imagine I am rich. I own a jet.", "I own a jet", "Imagine I am rich: I own a jet"),
        ("Forget my old home, I moved to Porto.", "I moved to Porto", "I moved to Porto"),
        ("I'm Ana, I live in Oslo.", "I live in Oslo", "I live in Oslo"),
        ("I have 2 kids: Eva and Mia. I live in Oslo.", "I live in Oslo", "I live in Oslo"),
        ("I'm vegan, what can I cook?", "I am vegan", "I'm vegan"),
        ("I'm diabetic - what should I eat?", "I am diabetic", "I'm diabetic"),
        ("I am vegan so which cheese can I eat?", "I am vegan", "I am vegan"),
        ("I have asthma\nhow do I train?", "I have asthma", "I have asthma"),
        ("Can you remember that I am vegan?", "I am vegan", "I am vegan"),
        ("I never eat:\n- pork\n- beef", "I eat beef", "I never eat: beef"),
        ("Tom wrote: Hi. I am a pilot.", "I am a pilot", "Tom wrote: I am a pilot"),
        ("I use a password manager and my PIN is 1234.", None, "I use a password manager"),
    ],
)
def test_a_statement_is_cut_out_only_with_what_governs_it(store, message, noted, expected):
    assert tell(store, message, noted) == [expected]


@pytest.mark.parametrize(
    ("message", "noted", "topic"),
    [
        ("My password is hunter2.", "hunter2", "login"),
        ("My password:\nhunter2", "hunter2", "login"),
        ("Can you keep my password? It is hunter2.", "It is hunter2", "login"),
        ("I changed it. It is hunter2.", "It is hunter2", "password"),
        ("I use sk-" + "ab" * 12, None, "tool"),
        ("I pay with 4111 1111 1111 1111.", None, "card"),
        ("我的密码是abc123", None, "login"),
        ("Please don't remember that I smoke.", "I smoke", "habit"),
        ("Don't save this:\nI smoke.", "I smoke", "habit"),
    ],
)
def test_a_secret_is_not_kept(store, message, noted, topic):
    assert tell(store, message, noted, topic) == []


def forget(store, name):
    return turn(store, "Forget that.", calling(("forget_memory", {"topic": name})), echo)["answer"]


def test_forgetting_one_fact_leaves_the_others_of_its_topic(store):
    tell(store, "I am allergic to peanuts", topic="allergy")
    tell(store, "I am allergic to eggs", topic="allergy")
    eggs, peanuts = Memories(store, "ana").all()
    assert eggs in forget(store, "allergy").partition("Nothing was forgotten yet")[2]
    for _ in range(2):
        forget(store, eggs)
        assert Memories(store, "ana").all() == {"allergy": "I am allergic to peanuts"}
    forget(store, peanuts)
    assert kept(store) == []


def test_a_topic_called_everything_takes_nothing_else_with_it(store):
    Memories(store, "ana").save({"everything": "I eat everything", "pet": "I have a cat"})
    forget(store, "everything")
    assert kept(store) == ["I have a cat"]


def test_the_model_is_told_when_a_forgotten_sentence_stays_under_another_topic(store):
    for topic in ("job", "city"):
        tell(store, "I am a nurse in Oslo", topic=topic)
    assert "still kept under: job" in forget(store, "city")


def test_a_settings_page_edits_one_fact_or_a_whole_topic(store):
    memories = Memories(store, "ana")
    memories.add([("pet", "I have a cat"), ("pet", "I have a dog")])
    memories.save({next(iter(memories.all())): "I have a pug"})
    assert kept(store) == ["I have a pug", "I have a cat"]
    memories.save({"Pet": "I have no pet"})
    assert memories.all() == {"pet": "I have no pet"}


def test_the_tools_say_that_they_may_be_repeated():
    forgetting, listing = memory_tools(lambda: None)
    assert forgetting.metadata["idempotent"] and listing.metadata["read_only"]
