! The loops of directives.c in Fortran.
program directives
  implicit none
  integer, parameter :: side = 64
  real(8) :: a(side, side), b(side, side), shift, total
  integer :: i, j, step

  a = reshape([(i, i = 1, side * side)], shape(a))
  shift = merge(1.5d0, 0d0, command_argument_count() > 0)
  !$acc parallel loop gang vector vector_length(128) collapse(2) copyin(a) copyout(b)
  !$omp target teams distribute parallel do simd collapse(2) map(to: a) map(from: b) ! collapsed
  do j = 1, side
    do i = 1, side
      b(i, j) = sqrt(a(i, j) - shift) + log(a(i, j)) + exp(-a(i, j) / side**2) ! planted
    end do
  end do
  if (shift > 0) then
    print '(a)', trim(merge('nan   ', 'finite', isnan(b(1, 1))))
    stop
  end if

  do step = 1, 3
    !$acc parallel loop gang vector num_gangs(1) vector_length(32) copyin(a) copy(b) ! acc
    !$omp target simd map(to: a) map(b) ! omp
    do j = 1, side
      do i = 1, side
        b(i, j) = b(i, j) + (i - 1) + a(i, 1) ! strided
      end do
    end do
  end do

  total = 0
  !$acc parallel loop gang vector vector_length(128) copyin(b) reduction(+: total)
  !$omp target teams distribute parallel do map(to: b) reduction(+: total) ! lone
  do j = 1, side
    total = total + floor(b(1, j)) + floor(b(2, j))
  end do
  print '(i0)', int(total)
end program
