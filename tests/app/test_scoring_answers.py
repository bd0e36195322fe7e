"""Answers as models word them, and what each scorer must make of them. They are model-labelled.

A line is `expected | answer`. Under a line that starts with `?`, that is the task. ¶ is a line break.
"""

# ruff: noqa: E501, RUF001

import pytest

from patternbook.app.comparing.cases import Case
from patternbook.app.comparing.scorers import NotScored, scorer_for

LABELS = ("card_arrival", "exchange_rate", "change_pin", "age_limit", "other")

RIGHT = {
    "contains": r"""
? What is the capital of France?
Paris | Paris
Paris | The capital of France is **Paris**.
Paris | Paris, not Lyon.
Paris | It's not Lyon but Paris.
Paris | No, it is Paris.
Paris | I think it's Paris, France.
Paris | Many people think it is Lyon, but the capital is Paris.
Paris | Sure! Paris is the capital of France. Its mayor is Anne Hidalgo. Anything else?
Paris | Is it Paris or Lyon? The capital is Paris.
Paris | The capital is Paris. Paris is not on the coast.
Paris | There is no doubt that it is Paris.
Paris | The answer is [Paris].
Paris | Answer: [Paris] [atlas.md]
Paris | \boxed{\text{Paris}}
Paris | {"answer": "Paris"}
Paris | Lyon is a large city. Marseille is a port. Therefore, the capital is Paris.
Paris | While Lyon is the largest city, Paris is the capital.
Paris | Paris. I hope this answer is helpful!
Paris | Paris. The second city is Marseille.
? Where is the company that Ada Quill worked for headquartered?
Mumbai | Ada Quill worked for Zorb Services. The company is headquartered in Mumbai, Maharashtra, India.
Mumbai | The company is Zorb. It is headquartered in Mumbai.
? Who was born first, Ada Quill or Bo Marsh?
Bo Marsh | Bo Marsh was born first.
Bo Marsh | Bo Marsh was born before Ada Quill.
Bo Marsh | Ada Quill was born in 1977, and Bo Marsh in 1938. So Bo Marsh was born first.
Bo Marsh | Bo Marsh was born first. Ada Quill was born in 1977.
? Are both bands from Leeds?
no | No, they are not both from Leeds.
no | One is from York, so the answer is no.
no | **No.** Only one is.
yes | Yes, there is no doubt about it.
true | That statement is true.
? How long are tickets kept?
9 weeks | Tickets are kept for nine weeks [rules.pdf, page 4].
9 weeks | They are kept no longer than 9 weeks.
9 weeks | Tickets are kept for 9 weeks. Logs last 2 weeks.
? How many days of paid vacation do staff get?
27 | Staff get 27 days of paid vacation a year, up to five unused days carry over, and expire on 31 March.
27 | Staff get 27 days of vacation. Up to 5 days carry over.
? When was the bridge opened?
7 January 1936 | It opened on January 7, 1936.
1936 | The bridge opened on 7 January 1936 and cost 4 million dollars.
1936 | It was opened in 1936, after 3 years of work.
18:00 | It is open from 8:00 to 18:00.
? Which planet has no moon?
Venus | Venus does not have a moon.
? What is the rule?
not allowed | Pets are not allowed.
$10.5 million | It cost $10,500,000.
blue | The kettle is electric, and it is blue.
140 euros | A hotel may cost up to 140 euros a night.
B | The correct answer is B. Option A is wrong.
Quill & Marsh | It was written by Quill and Marsh.
[1, 2] | It returns [1,2].
""",
    "number": r"""
? A shop had 14 cakes for 2 guests. How many cakes did each guest get?
7 | Each guest got seven cakes.
7 | Each of the 2 guests got 7 cakes.
7 | Each got 7 of the 14 cakes.
7 | 14 / 2 = 7
7 | 7 cakes each (14 ÷ 2).
7 | Each guest got 7 cakes. There were 14 cakes and 2 guests.
7 | Each guest got 7 cakes, because 14 divided by 2 is 7.
7 | To find out, we divide 14 by 2.¶¶14 cakes / 2 guests = 7 cakes per guest¶¶So, each guest got 7 cakes.
7 | Step 1: There are 14 cakes.¶Step 2: Divide by 2.¶Step 3: Each guest gets 7.
7 | So each gets 7 cakes. Check: 7 * 2 = 14.
7 | It's 7, not 8.
7 | It is not 8. It is 7.
7 | The answer is [7].
7 | Each one gets 7 [1].
7 | I first thought 6, but the answer is 7. Let me know if you have one more question!
7 | The answer is 6. Wait, that is wrong. The answer is 7.
7 | $\frac{14}{2} = \boxed{7}$
7 | **Final Answer**¶¶7
? Ryan gets $6 a week for 3 weeks. He buys 4 cones at $1.25. Tickets cost $6.50 for 2 hours. How many tickets can he buy?
2 | First, Ryan earns 3 * $6 = $18. The cones cost 4 * $1.25 = $5. He has $18 - $5 = $13 left. Therefore, he can buy 2 tickets with his $13.
2 | 1. He earns $18.¶2. He spends $5.¶3. $13 / $6.50 = 2 tickets.
2 | He has 13 dollars left. Ryan can buy 2 tickets.
? Kelly has 46 games and gives 23 away. How many games are left?
23 | She has 46 games. After giving away 23, she has 23 games left.
23 | She has 23 games left.¶¶Here's why:¶- She had 46¶- 46 - 23 = 23
? What is the total?
42 | The number of students who do not play is 42.
42 | It's 42! Want me to do 2 more?
0.75 | The probability is 3/4, or 75%.
15 | She earns $15/hour.
1500000 | $1.5M
42 | The total is 42 dollars, for 3 people.
42 | For 3 people, the total is $42.
42 | The total is 42 and the tip is 5.
42 | The total is 42. There are 3 people.
42 | Forty-two.
42 | We have 40, and adding 2 more gives 42.
42 | The total is about 42.00 dollars (3 people).
42 | x = 42
42 | Die Summe ist 42.
205 | two hundred and five
3.5 | Es sind 3,5 Liter.
3.5 | three and a half
1234.5 | 1.234,50 €
1234567 | 1.234.567
1250 | It comes to 1 250 euros.
100000 | 1,00,000
5000 | $5k
2000000 | two million
24 | two dozen
0.25 | 25%
25% | 25 percent
2/3 | two thirds
-5 | It is minus five.
-0.5 | \boxed{\frac{-1}{2}}
0.5 | \boxed{\dfrac12}
1200 | \boxed{1.2 \times 10^{3}}
0.0012 | 1.2 × 10⁻³
1024 | \boxed{2^{10}}
2.5 | \boxed{2\frac{1}{2}}
3.4641 | \boxed{2\sqrt{3}}
1.5708 | \boxed{\frac{\pi}{2}}
1000 | \[ \boxed{\$1,\!000} \]
90 | \boxed{90^\circ}
12 | \boxed{12 \text{ cm}^2}
""",
    "label": r"""
card_arrival | card_arrival
card_arrival | This is about card arrival, not the exchange rate.
card_arrival | The customer mentions the exchange rate only in passing.¶¶Label: card_arrival
card_arrival | card_arrival¶¶The other labels don't fit.
card_arrival | The label is [card_arrival].
change_pin | The customer can't log in and wants a new number, so I would choose "change_pin".
""",
    "exact": r"""
7 | Seven.
0.5 | 0.50
42 | \boxed{42}
[1, 2] | [1,2]
Paris | **Paris**
""",
    "f1": "9 weeks | Nine weeks.",
}
WRONG = {
    "contains": r"""
? What is the capital of France?
Paris | Lyon.
Paris | It is not Paris. The capital is Lyon.
Paris | It isn't Paris.
Paris | Lyon, rather than Paris.
Paris | Paris is wrong; it's Lyon.
Paris | Neither Paris nor Nice.
Paris | ~~Paris~~ Lyon
Paris | I don't know.
? Are both bands from Leeds?
no | I have no idea.
no | Yes, and no one doubts it.
yes | No.
true | That is not true.
? How long are tickets kept?
9 weeks | Tickets are kept for 8 weeks.
9 weeks | twenty-nine weeks
42 | It is not 42.
Nelson Quill | Nelson Marsh
""",
    "number": r"""
? A shop had 14 cakes for 2 guests. How many cakes did each guest get?
7 | Each guest got 6 cakes.
7 | 14 * 2 = 28. So each guest got 28 cakes.
7 | 14 / 2 = 7. Then 7 + 1 = 8. Therefore each guest got 8 cakes.
7 | It is not 7.
7 | It's 8, not 7.
7 | I can't work that out.
7 | 5 or 6
? What is the total?
3 | The total is 42 dollars, for 3 people.
2 | \boxed{2^{10}}
2 | \boxed{\sqrt{2}}
2 | \boxed{2\pi}
5 | 3,5
3 | three hundred
1 | No one knows.
42 | -42
42 | 42.5
""",
    "label": r"""
card_arrival | exchange_rate
card_arrival | Not card_arrival.
card_arrival | It is exchange_rate rather than card_arrival.
card_arrival | age_limit or change_pin
""",
    "exact": "Paris | Not Paris\n7 | 007\nParis | The capital is Paris.",
    "f1": "Paris | It is not Paris.\nno | I have no idea.",
}
# Right or wrong, they must get no score.
UNCLEAR = {
    "contains": r"""
? What is the capital of France?
Paris | Paris or Lyon.
Paris | It's either Lyon, Paris, or Nice.
Paris | It might be Paris.
Paris | Paris?
Paris | I'm not sure whether it is Paris.
Paris | I don't think it's Paris.
Paris | Paris is not the capital.
Paris | Some say Paris, but it is Lyon.
Paris | It is Paris. Actually, it's Lyon.
Paris | The capital is Lyon, which is south of Paris.
Paris | Paris is a big city, but the capital is Lyon.
Paris | Lyon is the capital. Paris is only the largest city.
Paris | Lyon. Paris is bigger.
Paris | Paris is lovely. The answer is Lyon.
Paris | Lyon, Paris, Nice
Paris | Candidates:¶- Lyon¶- Paris¶- Nice
Paris | I couldn't find the answer. The passages mention Paris.
Paris | The capital is Lyon [Paris].
York | New York
? Who directed the film Zorb?
Gal Marsh | Zorb was directed by Tom Quill. Gal Marsh wrote the music.
Gal Marsh | Both Gal Marsh and Tom Quill are possible.
blue | It was blue, but now it is red.
safe | It is far from safe.
? Who was born first, Ada Quill or Bo Marsh?
Bo Marsh | Ada Quill was born before Bo Marsh.
Bo Marsh | Bo Marsh was born after Ada Quill.
Bo Marsh | Ada Quill was born first. Bo Marsh was born in 1977.
Bo Henry Marsh | Bo Marsh was born first.
? Are both bands from Leeds?
no | They are from different cities.
no | There is no band from York.
yes | Yes and no.
yes | Maybe yes.
? What is it?
42 | 6 * 7 = 42, and 42 + 8 = 50. So it is 50.
9 weeks | That is 9 weeks, plus one. So it takes 10 weeks.
276,170 inhabitants | 276,170 people
Chrétien | Chretien
steroids | a steroid
x > 5 | x < 5
$5 | €5
""",
    "number": r"""
? What is the total?
42 | 42 or 43
42 | It is between 42 and 50.
42 | 40-42
42 | Maybe 42.
42 | It is more than 42.
42 | I don't think it is 42.
42 | The answer is 42. Actually, it is 43.
42 | The answer is 40 + 2.
42 | \boxed{42} or \boxed{43}
42 | 42, 43, 44
42 | zweiundvierzig
42 | 四十二
2 | \boxed{\frac{1+3}{2}}
2 | \boxed{\log_{10} 2}
2 | \boxed{2x + 1}
1234 | 1.234
1/3 | 0.33
794330 | 794329.8
-5 | a loss of 5 dollars
0.5 | 50 cents
0 | There are none left.
""",
    "label": r"""
card_arrival | card_arrival or exchange_rate
card_arrival | It might be card_arrival.
card_arrival | I don't think this is card_arrival.
change_pin | changing the PIN
""",
    "exact": "x > 5 | x < 5\n5 | <5\nParis | Paris?\ncafé | cafe",
    "f1": "Ada beat Bo | Bo beat Ada\npets are allowed | pets are not allowed\nParis | Paris or Lyon",
}


def examples(tables):
    for kind, table in tables.items():
        task = "Well?"
        for line in table.strip().splitlines():
            if line.startswith("?"):
                task = line[2:]
            else:
                expected, answer = line.replace("¶", "\n").split(" | ")
                yield pytest.param(kind, task, expected, answer, id=f"{kind}: {line[:70]}")


def score(kind, task, expected, answer):
    case = Case("c", task, (expected,))
    others = [Case(label, task, (label,)) for label in LABELS if kind == "label"]
    return scorer_for(kind, [case, *others])(case, {"answer": answer})


@pytest.mark.parametrize(("kind", "task", "expected", "answer"), [*examples(RIGHT)])
def test_a_right_answer_scores_one(kind, task, expected, answer):
    assert score(kind, task, expected, answer) == 1


@pytest.mark.parametrize(("kind", "task", "expected", "answer"), [*examples(WRONG)])
def test_a_wrong_answer_scores_nothing(kind, task, expected, answer):
    assert score(kind, task, expected, answer) == 0


@pytest.mark.parametrize(("kind", "task", "expected", "answer"), [*examples(UNCLEAR)])
def test_an_unclear_answer_is_not_scored(kind, task, expected, answer):
    with pytest.raises(NotScored):
        score(kind, task, expected, answer)
