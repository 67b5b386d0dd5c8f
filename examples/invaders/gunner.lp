% Plans one shot: where to go, so that the shot meets an alien of the strategist's column.

% Define: the aliens that no shot is already flying at, and of those the lowest in each column.
covered(A) :- aliens_column(A,C), aliens_column(B,C), aliens_y(A,Y), aliens_y(B,V), V < Y.
doomed(A) :- aliens_x(A,X), not covered(A), shots_x(_,S), |S-X| < 9.
open(A) :- aliens_x(A,_), not covered(A), not doomed(A).

% The ticks until the shot arrives: driving or reloading, and then flying. The fleet drifts meanwhile.
wait(A,|X-S|/2) :- open(A), aliens_x(A,X), ship_x(S).
wait(A,R) :- open(A), ship_reload(R).
ready(A,T) :- open(A), T = #max { W : wait(A,W) }.
meet(A,X+D*(T+(Y-18)/4)/100) :- ready(A,T), aliens_x(A,X), aliens_y(A,Y), drift(D).

% Guess an alien, and a spot from which the shot still hits it.
{ aim(A,X+Off) : meet(A,X), Off = (-3;0;3) } = 1 :- open(_).

% Optimise: spare our own bunkers, obey the strategist, aim at the middle, and drive little.
:~ aim(_,X), bricks((X+1)/3,_). [1@4]
:~ aim(A,_), aliens_column(A,C), not shared_column(C). [1@3]
:~ aim(A,X), not meet(A,X). [1@2]
:~ aim(_,X), ship_x(S). [|X-S|@1]

applyAction(1,"go") :- aim(_,_).
actionArgument(1,"x",X) :- aim(_,X).
applyAction(2,"shoot") :- aim(_,_).
