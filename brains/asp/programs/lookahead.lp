% A Tetris player that also places the preview piece, next_kind(Kind), and scores the board after both.
%
% The solver reports better and better pairs, so a deadline can stop it at any time.

#include "drop.lp".
#include "features.lp".
#include "target.lp".

% 1 looks only at tidy placements, about one pair in twenty. 0 looks at every pair.
#const tidy = 1.

% ---- Define the second piece ----

shape(2,R,DX,DY) :- next_kind(K), shapes(K,R,DX,DY).
allowed(2,R,X) :- option(2,R,X).

% It meets the board without the rows that the first piece filled. N of those lie below row Y.
below(0,0).
below(Y+1,N) :- below(Y,N), row(Y), not full(1,Y).
below(Y+1,N+1) :- below(Y,N), full(1,Y), shape(1,_,_,N).
sinks(Y,N) :- below(Y,N), below(Y+1,N).
board(2,X,Y-N) :- taken(1,X,Y), sinks(Y,N).

% ---- Check ----

% A placement is snug if every foot stands on something.
gapped(T,R,X) :- lands(T,R,X,Y), foot(T,R,DX,DY), not solid(T,X+DX,Y+DY-1).
has_snug(T) :- fits(T,R,X), not gapped(T,R,X).

% Where a piece has a snug placement, it may leave a gap only to fill a row.
:- tidy = 1, place(T,R,X), gapped(T,R,X), has_snug(T), not full(T,_).

% ---- Optimise ----

% Pairs that differ only in the second piece give the same answer, so that tie needs no breaking.
