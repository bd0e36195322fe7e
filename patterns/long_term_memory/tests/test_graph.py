import json

import pytest
from langchain_core.embeddings import Embeddings

from ...kit import Budget, ScriptedModel, SetupError, calling
from ..graph import build_graph
from ..memories import MOST_FACTS, Memories
from ..users import User

HOME = {"home": "I live in Lisbon"}


def noting(**facts):
    return json.dumps({"facts": [{"fact": fact, "topic": topic} for topic, fact in facts.items()]})


def echo(request):
    return request.text


def turn(store, text, *script, user="ana", **options):
    graph = build_graph(ScriptedModel(script), store=store, **options)
    return graph.invoke({"messages": [("user", text)]}, context=User(user))


def test_a_fact_is_saved_and_recalled_on_another_thread(store):
    told = turn(store, "I have a cat. Any tips?", "Play with it.", noting(pet="I have a cat"))
    assert (told["answer"], told["saved"]) == ("Play with it.", {"pet": "I have a cat"})
    asked = turn(store, "Which pet do I have?", echo)
    assert "pet: I have a cat" in asked["answer"] and asked["usage"]["model_calls"] == 1


def test_users_with_look_alike_ids_are_kept_apart(store):
    users = ["team-a", "team_a", "team", "%", "Team", "team.a", "*"]
    for user in users:
        turn(store, f"I am {user}", "Hello.", noting(name=f"I am {user}"), user=user)
    for user in users:
        assert turn(store, "Who am I?", "You.", user=user)["recalled"] == {"name": f"I am {user}"}


def test_a_fact_that_changed_replaces_the_old_one(store):
    turn(store, "I moved to Porto.", "Nice.", noting(Home="I moved to Porto"))
    assert Memories(store, "ana").all() == {"home": "I moved to Porto"}


@pytest.mark.parametrize("fact", ["I live in Rome", "Where do I live", ""])
def test_only_what_the_user_stated_is_saved(store, fact):
    turn(store, "Hello. Where do I live?", "Lisbon.", noting(home=fact))
    assert Memories(store, "ana").all() == HOME


def test_listing(store):
    listing = calling(("list_memories", {}))
    result = turn(store, "What do you know?", listing, lambda request: request.messages[-1].text)
    assert result["answer"] == "- home: I live in Lisbon"


@pytest.mark.parametrize("topic", ["Home", "everything"])
def test_what_is_forgotten_is_not_saved_again(store, topic):
    Memories(store, "bo").save(HOME)
    forgetting, notes = calling(("forget_memory", {"topic": topic})), noting(city=HOME["home"])
    turn(store, "Drop the note that I live in Lisbon.", forgetting, "Done.", notes)
    assert (Memories(store, "ana").all(), Memories(store, "bo").all()) == ({}, HOME)


class ByCity(Embeddings):
    def embed_query(self, text):
        return [float("city" in text or "Lisbon" in text), 0.1]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


def test_among_many_facts_words_and_meaning_both_count(store):
    Memories(store, "ana").save({"pet": "I have a cat"} | {f"n{n}": "Other" for n in range(20)})
    question = ("Which city suits my cat?", "That one.")
    assert "pet" in turn(store, *question, most_recalled=1)["recalled"]
    fused = turn(store, *question, most_recalled=2, embeddings=ByCity())
    assert fused["recalled"].keys() == {"pet", "home"}


@pytest.mark.parametrize(
    "fact", ["در تبریز کار می\u200cکنم", "I am a cook \U0001f468\u200d\U0001f373"]
)
def test_a_fact_with_a_joiner_is_saved_as_it_was_told(store, fact):
    turn(store, fact, "Noted.", noting(job=fact.replace("\u200c", "")))
    assert Memories(store, "ana").all()["job"] == fact


@pytest.mark.parametrize(
    ("fact", "query"), [("ខ្ញុំធ្វើការនៅផ្សារ", "ផ្សារ"), ("أَعْمَلُ فِي السُّوقِ", "السوق")]
)
def test_a_fact_of_format_1_is_recalled_by_a_word_in_any_script(store, fact, query):
    newer = store.search(("memories",))[0]
    store.put(newer.namespace, "job", {"format": 1, "topic": "job", "fact": fact, "saved": 1})
    assert Memories(store, "ana").recall(query, 1) == {"job": fact}


def test_when_saving_is_cut_short_the_answer_stays(store):
    result = turn(store, "I have a cat.", "Nice.", "That is no JSON.")
    assert (result["status"], result["answer"]) == ("stopped", "Nice.")
    assert "not remembered" in result["detail"]
    result = turn(store, "I have a cat.", "Nice.", budget=Budget(model_calls=1))
    assert (result["reason"], result["answer"]) == ("model_call_limit", "Nice.")


def test_a_full_memory_says_so(store):
    Memories(store, "ana").save({f"n{n}": "Other" for n in range(MOST_FACTS - 1)})
    assert "Forget some" in turn(store, "I have a cat.", "Hi.", noting(pet="a cat"))["detail"]


def test_memories_of_a_newer_format_are_left_alone(store):
    (item,) = store.search(("memories",))
    store.put(item.namespace, item.key, {"format": 99})
    assert "Upgrade" in turn(store, "I live in Rome.", "Hi.")["detail"]
    assert store.get(item.namespace, item.key).value == {"format": 99}


def test_a_call_must_say_whose_it_is(store):
    with pytest.raises(SetupError, match="context=User"):
        build_graph(ScriptedModel(["Hi."]), store=store).invoke({"messages": [("user", "Hi.")]})
