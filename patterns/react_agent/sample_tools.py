"""A tools file to start from: copy it, change it, and pass it to `--tools`.

Each public function becomes a tool. The model reads its name, arguments and docstring.
"""

# Fictional sample data: these are not real measurements.
_CITIES = {
    "Cairo": {"weather": "sunny, 31 °C", "population": "10,000,000"},
    "London": {"weather": "light rain, 12 °C", "population": "9,000,000"},
    "New York": {"weather": "windy, 16 °C", "population": "8,000,000"},
    "Paris": {"weather": "cloudy, 15 °C", "population": "2,000,000"},
    "Sydney": {"weather": "clear, 24 °C", "population": "5,000,000"},
    "Tokyo": {"weather": "partly cloudy, 18 °C", "population": "14,000,000"},
}


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return _look_up("weather", city)


def get_population(city: str) -> str:
    """Get the number of people who live in a city."""
    return _look_up("population", city)


def _look_up(fact: str, city: str) -> str:
    name = city.partition(",")[0].strip().title()
    if name not in _CITIES:
        # The model reads this, so it says what would work.
        return f"The fictional sample data has no {city!r}. It has {', '.join(_CITIES)}."
    return f"The {fact} in {name} is {_CITIES[name][fact]} (fictional sample data)."


# These change nothing, so the agent may repeat a call that timed out or was interrupted.
get_weather.metadata = get_population.metadata = {"read_only": True}  # type: ignore[attr-defined]
