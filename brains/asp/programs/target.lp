% The answer as a target: the game takes the piece there by itself.

set(target_column(X)) :- place(1,_,X).
set(target_rotation(R)) :- place(1,R,_).

% A piece that fits nowhere must still go somewhere.
set(target_column(0); target_rotation(0)) :- not alive(1).

#show set/1.
