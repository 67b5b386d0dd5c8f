% Chooses the column of aliens to attack.

% Define: each column's place, its lowest alien, and the fleet's two flanks.
column(C,X) :- aliens_column(A,C), aliens_x(A,X).
lowest(C,Y) :- column(C,_), Y = #min { H : aliens_column(A,C), aliens_y(A,H) }.
inner(C) :- column(C,_), column(L,_), L < C, column(R,_), R > C.

% Guess a column.
{ attack(C) : column(C,_) } = 1.

% Optimise: first any alien that is about to land. Then a flank, since a narrow fleet descends less often.
:~ attack(C), lowest(C,Y), Y > 60. [1@3]
:~ attack(C), inner(C). [1@2]
:~ attack(C), column(C,X), ship_x(S). [|X-S|@1]

set(shared_column(C)) :- attack(C).
