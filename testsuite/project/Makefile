app: main.o libphysics.a libshift.so
	$(FC) main.o -L. -lphysics -lshift '-Wl,-rpath,$$ORIGIN' -o $@
main.o: physics.o
libphysics.a: physics.o
	$(AR) rcs $@ $^
libshift.so: shift.o
	$(CC) -shared $^ -o $@
%.o: %.c
	$(CC) -O2 -fPIC -MD -MP -c $<
%.o: %.f90
	$(FC) -O2 -cpp -MD -c $<
%.o: %.F90
	$(FC) -O2 -DPOINTS=10 -MD -c $<
%.mod: ;
-include *.d
