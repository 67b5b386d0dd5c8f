% A Tetris player for a slow solver: it decides for the preview piece while the present one falls.
%
% Given as in drop.lp, but one piece ahead: filled(X,Y) is the board once the present piece has landed, and
% piece_kind(Kind) is the preview. piece_number(N) is the number of the present piece.

#include "drop.lp".
#include "features.lp".

% ---- Define ----

% The preview will enter above the board, from where it can get to every column.
reach(R,X) :- option(1,R,X).

% ---- Answer ----

% The present piece is over its place already. Drop it, unless it has locked while the solver thought.
applyAction(1,"finish").
actionArgument(1,"piece",N) :- piece_number(N).

% Take the next piece over its place, and leave it to gravity: its fall is the time for the next decision.
applyAction(2,"rotate") :- place(1,_,_).
actionArgument(2,"rotation",R) :- place(1,R,_).

applyAction(3,"shift") :- place(1,_,_).
actionArgument(3,"column",X) :- place(1,_,X).

actionArgument(2..3,"piece",N+1) :- piece_number(N), place(1,_,_).

#show applyAction/2.
#show actionArgument/3.
