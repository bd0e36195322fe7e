"""What a person sees at the terminal, and how the process ends."""
