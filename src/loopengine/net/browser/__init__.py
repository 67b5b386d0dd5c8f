"""`serve --web`: people play and watch in browsers.

`lobby` gives tabs their seats and pictures, `series` plays one room's matches in turn, `proxy` is the client that
plays for a tab, and `study` says which scene each match has.
"""
