! Without omp_lib the routines have a trailing underscore and take their arguments by reference.
program external_routines
  implicit none
  integer, external :: omp_get_thread_num, omp_get_num_threads, omp_get_team_size
  integer :: total, threads

  total = 0
  !$omp target parallel num_threads(5) map(tofrom:total) map(from:threads)
  if (omp_get_thread_num() == 0) threads = omp_get_num_threads()
  !$omp atomic update
  total = total + (omp_get_thread_num() + 100 * omp_get_num_threads() + 10000 * omp_get_team_size(1))
  !$omp end target parallel
  ! At -O0 the kernel is generic, and its region has one thread.
  if (threads /= 5 .and. threads /= 1) error stop 'team size'
  if (total /= threads * (threads - 1) / 2 + 10100 * threads**2) error stop 'external routines'
  print '(a)', 'ok'
end program
