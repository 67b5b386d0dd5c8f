% Score the board that drop.lp leaves. Each weight says what one unit of its feature adds to the score,
% and the solver minimises the score's negative. A feature of weight 0 is never grounded.

% The features of Dellacherie, BCTS and DT-10. Keep the first weight even: it multiplies half rows.
#const landing_height = -68.
#const eroded_cells = 0.
#const row_transitions = -7.
#const column_transitions = 0.
#const holes = -230.
#const wells = 0.
#const hole_depth = 0.
#const rows_with_holes = -345.
#const diversity = 0.

% More features, most of them of the skyline.
#const rows_over_holes = -69.
#const well_cells = -111.
#const bumpiness = -80.
#const edge_height = 57.
#const flat_pairs = -47.
#const pits = 67.
#const pit_cells = -32.
#const deep_pit_cells = -253.
#const room_for_o = 85.
#const room_for_s_and_z = 93.

% ---- The pieces ----

% The row of the piece's middle.
:~ at(T,R,_,Y), tall(T,R,N). [-landing_height*(2*Y+N-1)/2@1,landing,T]

% The piece's cells in full rows, times the number of those rows.
:~ new(T,X,Y), full(T,Y), eroded_cells != 0. [-eroded_cells@1,eroded,T,X,Y]
:~ new(T,X,Y), full(T,Y), full(T,Z), Z != Y, tall(T,_,N), |Z-Y| < N, eroded_cells != 0.
   [-eroded_cells@1,eroded,T,X,Y,Z]

% ---- The board after the last piece ----

% Full rows are about to go. It is cheaper to look through them than to move the others down.
last(T) :- piece(T), not piece(T+1).
cell(X,Y) :- last(T), taken(T,X,Y).
gone(Y) :- last(T), full(T,Y).
empty(X,Y) :- col(X), row(Y), not cell(X,Y).

% The walls count as filled.
shut(X,Y) :- cell(X,Y).
shut((-1;W),Y) :- board_width(W), row(Y).

% Each run of empty cells in a row has two transitions. A row that goes is replaced by an empty one.
:~ empty(X,Y), shut(X-1,Y), row_transitions != 0. [-2*row_transitions@1,run,X,Y]
:~ gone(Y), row_transitions != 0. [-2*row_transitions@1,run,Y]

% A column has one transition at its top, and two for each empty cell that is right under a filled one.
roofed(X,Y-1) :- cell(X,Y), not gone(Y), column_transitions != 0.
roofed(X,Y-1) :- roofed(X,Y), gone(Y).
:~ col(X), column_transitions != 0. [-column_transitions@1,roof,X]
:~ empty(X,Y), roofed(X,Y). [-2*column_transitions@1,roof,X,Y]

% ---- Holes: empty cells under the skyline ----

ground(X,Y) :- cell(X,Y), not gone(Y).
ground(X,Y-1) :- ground(X,Y), Y > 0.
hole(X,Y) :- empty(X,Y), ground(X,Y+1).
:~ hole(X,Y), holes != 0. [-holes@1,hole,X,Y]
:~ hole(_,Y), rows_with_holes != 0. [-rows_with_holes@1,hole,Y]

% What has to be cleared before a hole is open again: the cells above it, and their rows.
over_empty(X,Y+1) :- empty(X,Y).
over_empty(X,Y+1) :- over_empty(X,Y), row(Y).
:~ cell(X,Y), over_empty(X,Y), not gone(Y), hole_depth != 0. [-hole_depth@1,burden,X,Y]
:~ cell(X,Y), over_empty(X,Y), not gone(Y), rows_over_holes != 0. [-rows_over_holes@1,burden,Y]

% ---- Wells: empty cells between two filled ones ----

well(X,Y) :- empty(X,Y), shut(X-1,Y), shut(X+1,Y).
:~ well(X,Y), well_cells != 0. [-well_cells@1,well,X,Y]

% For `wells`, each counts once for itself and once for each cell of the empty shaft below it.
shaft(X,Y,Y) :- well(X,Y), wells != 0.
shaft(X,Top,Y-1) :- shaft(X,Top,Y), empty(X,Y-1).
shaft(X,Top,Y-1) :- shaft(X,Top,Y), gone(Y-1).
:~ shaft(X,Top,Y), empty(X,Y). [-wells@1,shaft,X,Top,Y]

% ---- The skyline ----

% Its upright sides between the columns X and X+1. Going right, it rises (1) or falls (-1) there.
side(X,1,Y) :- col(X), ground(X+1,Y), not ground(X,Y), not gone(Y).
side(X,-1,Y) :- col(X+1), ground(X,Y), not ground(X+1,Y), not gone(Y).
:~ side(X,Way,Y), bumpiness != 0. [-bumpiness@1,side,X,Way,Y]

% The heights of the two columns at the walls.
:~ board_width(W), X = (0;W-1), ground(X,Y), not gone(Y), edge_height != 0. [-edge_height@1,edge,X,Y]

% A cliff is at least D rows high. The walls are cliffs too.
cliff(X,Way,D) :- col(X), col(X+1), Way = (1;-1), D = 1..3, D { side(X,Way,Y) }.
cliff(-1,-1,1..3; W-1,1,1..3) :- board_width(W).

% The exact difference in height from column X to the next, where it is small.
step(X,Way*D) :- cliff(X,Way,D), not cliff(X,Way,D+1), D < 3.
step(X,0) :- col(X), col(X+1), not cliff(X,1,1), not cliff(X,-1,1).
:~ step(_,D), diversity != 0. [-diversity@1,step,D]
:~ step(X,0), flat_pairs != 0. [-flat_pairs@1,flat,X]

% The three pieces that most often leave a hole: is there a spot where each would leave none?
room(o) :- step(_,0).
room(s) :- step(_,-1).
room(s) :- step(X,0), step(X+1,1).
room(z) :- step(_,1).
room(z) :- step(X,-1), step(X+1,0).
:~ room(o), room_for_o != 0. [-room_for_o@1,room,o]
:~ room(K), K != o, room_for_s_and_z != 0. [-room_for_s_and_z@1,room,K]

% A pit is a column that is lower than both its neighbours. From the third cell on, only an I fills it.
pit(X,Y) :- side(X-1,-1,Y), side(X,1,Y).
pit(0,Y) :- side(0,1,Y).
pit(W-1,Y) :- side(W-2,-1,Y), board_width(W).
:~ cliff(X-1,-1,1), cliff(X,1,1), pits != 0. [-pits@1,pit,X]
:~ pit(X,Y), pit_cells+deep_pit_cells != 0. [-pit_cells-deep_pit_cells@1,pit,X,Y]
% That charged every cell as a deep one, so the first two get the difference back.
:~ cliff(X-1,-1,D), cliff(X,1,D), D < 3, deep_pit_cells != 0. [deep_pit_cells@1,shallow,X,D]
