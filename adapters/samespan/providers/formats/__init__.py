"""One reader for each API's JSON, used under the frameworks and for plain clients alike."""
