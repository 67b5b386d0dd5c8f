% A Tetris player that also places the preview piece, next_kind(Kind), and scores the board after both.
%
% The solver reports better and better pairs, so a deadline can stop it at any time. Pairs that differ
% only in the second piece give the same answer, so that tie needs no breaking.

#include "drop.lp".
#include "features.lp".
#include "target.lp".

% 1 looks only at tidy placements, about one pair in fifteen. 0 looks at every pair.
#const tidy = 1.

% ---- Define the second piece ----

shape(2,R,DX,DY) :- next_kind(K), shapes(K,R,DX,DY), playable.
allowed(2,R,X) :- option(2,R,X).

% It meets the board without the rows that the first piece filled. N of those lie below row Y.
below(0,0).
below(Y+1,N) :- below(Y,N), row(Y), not full(1,Y).
below(Y+1,N+1) :- below(Y,N), full(1,Y), shape(1,_,_,N).
sinks(Y,N) :- below(Y,N), below(Y+1,N).
board(2,X,Y-N) :- taken(1,X,Y), sinks(Y,N).

% ---- Check ----

% A landing is snug if every foot stands on something. Is there one on row Y or lower?
snug_by(T,Y) :- lands(T,R,X,Y), allowed(T,R,X), solid(T,X+DX,Y+DY-1) : foot(T,R,DX,DY).
snug_by(T,Y+1) :- snug_by(T,Y), row(Y+1).

% A piece may leave a gap under a foot only to get lower than that, or to fill a row.
clears(T) :- full(T,Y).
:- tidy = 1, at(T,R,X,Y), foot(T,R,DX,DY), not solid(T,X+DX,Y+DY-1), snug_by(T,Y), not clears(T).
