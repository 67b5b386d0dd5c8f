% A Tetris player that answers with a plan of moves, and so can slide a piece under an overhang.
%
% Given besides what drop.lp takes: piece_number(N), and gravity(G), which is 0 under research rules.

#include "drop.lp".
#include "features.lp".

% How many columns a piece may slide once it has landed.
#const slide = 3.

% ---- Define ----

% A piece lies at (X,Y) if it is clear of the stack there, and would not be one row lower.
clash(R,X,Y-DY) :- option(1,R,X), shape(1,R,DX,DY), filled(X+DX,Y).
clash(R,X,-1) :- option(1,R,X).
lies(R,X,Y+1) :- clash(R,X,Y), not clash(R,X,Y+1), Y >= -1.

% From where it lands it can slide for as long as it lies on something. Research rules allow no slide.
way(R,From,From,Y) :- fits(1,R,From), lands(1,R,From,Y), not gravity(0).
way(R,From,X+D,Y) :- way(R,From,X,Y), D = (-1;1), lies(R,X+D,Y), |X+D-From| <= slide.

% ---- Guess ----

% A slide is worth a look only if it ends where no straight drop does.
{ slide_to(X) : way(R,From,X,Y), sunk(1,R,X,Y) } 1 :- place(1,R,From).
slid(1) :- slide_to(_).
at(1,R,X,Y) :- place(1,R,From), slide_to(X), way(R,From,X,Y).

% ---- Optimise ----

% The last tie: no slide if none is needed, or else the leftmost end.
:~ slide_to(X). [X+1@-1]

% ---- Answer ----

applyAction(1,"rotate") :- place(1,_,_).
actionArgument(1,"rotation",R) :- place(1,R,_).

applyAction(2,"shift") :- place(1,_,_).
actionArgument(2,"column",X) :- place(1,_,X).

applyAction(3,"lower") :- at(1,_,_,_), not gravity(0).
actionArgument(3,"row",Y) :- at(1,_,_,Y), not gravity(0).

applyAction(4,"shift") :- slid(1).
actionArgument(4,"column",X) :- slide_to(X).

applyAction(5,"drop").

% Each action names its piece, so the plan ends if gravity locks that piece first.
actionArgument(I,"piece",N) :- applyAction(I,_), piece_number(N).

#show applyAction/2.
#show actionArgument/3.
