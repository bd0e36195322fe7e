from ..leads import lead_from, with_leads

PUMP = {"source": "k2.md", "title": "K2 pump", "text": "The K2 pump is built by Orvane Works."}
MAKER = {"source": "orvane.md", "title": "", "text": "Orvane is based in a mill."}
QUESTION = "Where is the K2 pump's maker based?"


def test_a_lead_holds_what_is_still_open_and_the_new_names():
    assert lead_from(PUMP, QUESTION) == "Where s maker based Orvane Works"
    assert lead_from(MAKER, QUESTION) == ""


def test_the_passage_that_a_hit_points_at_comes_right_after_it():
    def search(query):
        return [PUMP, MAKER] if "Orvane" in query else [PUMP]

    assert with_leads(search, QUESTION, search(QUESTION)) == [PUMP, MAKER]
