"""What only one provider needs. Each module is imported when a model of that provider is used."""
