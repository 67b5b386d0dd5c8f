% The ghost takes a shortest way through the maze to the player.
#const cell = 48.     % pixels
#const speed = 2.     % pixels a frame
#const farthest = 40. % cells

% Define. A position is two facts: index 0 is x, and index 1 is y.
blocked(X/cell, Y/cell) :- wall(I,0,X), wall(I,1,Y).
ghost(X/cell, Y/cell) :- ghost_position(0,X), ghost_position(1,Y).
direction(1,0; -1,0; 0,1; 0,-1).

% A cell is D steps from the player if a neighbour is one step fewer.
steps(X/cell, Y/cell, 0) :- player_position(0,X), player_position(1,Y).
steps(X+DX, Y+DY, D+1) :- steps(X,Y,D), D < farthest, direction(DX,DY), not blocked(X+DX, Y+DY).

% Guess a neighbouring cell.
1 { go(X+DX, Y+DY) : direction(DX,DY) } 1 :- ghost(X,Y).

% Check that it leads to the player.
:- go(X,Y), not steps(X,Y,_).

% Optimise: the fewest steps, and then the cell's place, so that no tie is left.
% A detour adds two steps, so the fewest is the count that has none two below it.
away(D) :- go(X,Y), steps(X,Y,D), not steps(X,Y,D-2).
#minimize { D@2 : away(D); X*100+Y@1 : go(X,Y) }.

% Head for the middle of that cell, which keeps the ghost off the walls.
gap(x, X*cell + cell/2 - P) :- go(X,_), ghost_position(0,P).
gap(y, Y*cell + cell/2 - P) :- go(_,Y), ghost_position(1,P).
change(A, 0) :- gap(A,G), |G| <= 2*speed.
change(A, speed * G / |G|) :- gap(A,G), |G| > 2*speed.
set(ghost_change_x(V)) :- change(x,V).
set(ghost_change_y(V)) :- change(y,V).
