#const horizon = 6.

% Define: where a step leads, and which cells are open.
way(north,0,1). way(south,0,-1). way(east,1,0). way(west,-1,0).
at(0,X,Y) :- x(X), y(Y).
other(X,Y) :- taken(X,Y), not at(0,X,Y).
open(X,Y) :- grass(X,Y), not other(X,Y).

% An apple is contested if another robot is nearer to it.
contested(A,B) :- apples(A,B), at(0,X,Y), other(U,V), |U-A| + |V-B| < |X-A| + |Y-B|.

% Guess: an apple, and a walk of up to `horizon` steps.
{ goal(A,B) : apples(A,B) } = 1.
{ go(T,W) : way(W,_,_) } <= 1 :- at(T-1,_,_), T = 1..horizon.
at(T,X+DX,Y+DY) :- go(T,W), at(T-1,X,Y), way(W,DX,DY), open(X+DX,Y+DY).
end(X,Y) :- at(T,X,Y), not go(T+1,_).

% Check: every step lands on an open cell.
:- go(T,_), not at(T,_,_).

% Optimise: leave contested apples, end near the goal, take few steps.
:~ goal(A,B), contested(A,B). [1@3]
:~ goal(A,B), end(X,Y). [|X-A| + |Y-B|@2]
:~ go(T,_). [1@1,T]

% The plan: walk, and pick. With no apple there, the game skips the picking.
applyAction(T,"walk") :- go(T,_).
actionArgument(T,"way",W) :- go(T,W).
applyAction(horizon+1,"pick").
