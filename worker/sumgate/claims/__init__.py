"""Whether a claim says what its source says. Start at doubts.py, which asks the others:

new_number      figures.py, with arithmetic.py; calendar.py, with day_words.py
new_name        names.py, with spellings.py and name_forms.py
misplaced       owners.py and deadlines.py, with conversation.py; rival_figures.py, with amounts.py
contradiction   negations.py, opposites.py and turned_down.py, with word_lists.py
new_topic       new_words.py

Throughout, `at` is the number of one of the source's sentences. A *plain* text is in lower case
with a space on both sides of each word, so " not " finds a whole word and " differ" a word's start.
"""
